from django.urls import path

from frontend.sessions import files, views

urlpatterns = [
    path("welcome/task/", views.first_task, name="first-task"),
    path("sessions/", views.session_list, name="session-list"),
    path("sessions/<slug:session_id>/", views.session_detail, name="session-detail"),
    path("sessions/<slug:session_id>/before/<int:before>/", views.session_earlier, name="session-earlier"),
    path("sessions/<slug:session_id>/steps/<int:seq>/<int:index>/", views.session_step, name="session-step"),
    path("sessions/<slug:session_id>/attachments/<slug:file_id>/", files.attachment, name="session-attachment"),
    path("sessions/<slug:session_id>/send/", views.session_send, name="session-send"),
    path("sessions/<slug:session_id>/stop/", views.session_cancel, name="session-stop"),
    path("sessions/<slug:session_id>/delete/", views.session_delete, name="session-delete"),
]
