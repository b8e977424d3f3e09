from typing import Any

from django.urls import path

from frontend.sessions.consumers import TranscriptConsumer

# Django's `path` is typed for HTTP views only.
_transcript: Any = TranscriptConsumer.as_asgi()

websocket_urlpatterns = [
    path("t/<slug:team_slug>/sessions/<slug:session_id>/socket/", _transcript, name="session-socket"),
]
