from django.urls import include, path

from frontend.changes import views

_pages = [
    path("", views.changes_page, name="changes"),
    path("file/", views.file_diff, name="changes-file"),
    path("download/", views.changes_download, name="changes-download"),
    path("comment/", views.comment_add, name="comment-add"),
    path("comment/delete/", views.comment_delete, name="comment-delete"),
    path("review/", views.review_send, name="review-send"),
    path("publish/", views.publish, name="changes-publish"),
]

urlpatterns = [path("sessions/<slug:session_id>/changes/", include(_pages))]
