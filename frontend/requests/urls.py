from django.urls import path

from frontend.requests import views

urlpatterns = [
    path("needs-you/", views.needs_you, name="needs-you"),
    path("sessions/<slug:session_id>/answer/", views.answer, name="session-answer"),
]
