from django.urls import path

from frontend.sessions import views

urlpatterns = [
    path("sessions/", views.session_list, name="session-list"),
    path("welcome/", views.session_list, name="first-task"),
]
