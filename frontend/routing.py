from django.urls import path

from frontend.sessions.consumers import TranscriptConsumer

websocket_urlpatterns = [
    path("t/<slug:team_slug>/sessions/<slug:session_id>/socket/", TranscriptConsumer.as_asgi(), name="session-socket"),
]
