from django.urls import path

from runners.api import changes, choosing, traffic, uploads, views

urlpatterns = [
    path("models", choosing.ModelListApi.as_view(), name="api-models"),
    path("sessions", views.SessionListApi.as_view(), name="api-sessions"),
    path("sessions/upload", uploads.SessionUploadApi.as_view(), name="api-session-upload"),
    path("sessions/<slug:id>", views.SessionApi.as_view(), name="api-session"),
    path("sessions/<slug:id>/events", views.EventListApi.as_view(), name="api-session-events"),
    path("sessions/<slug:id>/stream", views.EventStreamApi.as_view(), name="api-session-stream"),
    path("sessions/<slug:id>/messages", views.MessageApi.as_view(), name="api-session-messages"),
    path("sessions/<slug:id>/answers", views.AnswerApi.as_view(), name="api-session-answers"),
    path(
        "sessions/<slug:id>/attachments/<slug:file_id>", traffic.AttachmentApi.as_view(), name="api-session-attachment"
    ),
    path("sessions/<slug:id>/hosts", traffic.HostListApi.as_view(), name="api-session-hosts"),
    path("sessions/<slug:id>/cancel", views.CancelApi.as_view(), name="api-session-cancel"),
    path("sessions/<slug:id>/model", choosing.SessionModelApi.as_view(), name="api-session-model"),
    path("sessions/<slug:id>/diff", changes.DiffApi.as_view(), name="api-session-diff"),
    path("sessions/<slug:id>/patch", changes.PatchApi.as_view(), name="api-session-patch"),
    path("sessions/<slug:id>/file", changes.FileApi.as_view(), name="api-session-file"),
    path("sessions/<slug:id>/publish", changes.PublishApi.as_view(), name="api-session-publish"),
]
