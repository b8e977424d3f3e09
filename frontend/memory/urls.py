from django.urls import path

from frontend.memory import views

urlpatterns = [
    path("memory/", views.memory_page, name="memory"),
    path("memory/<slug:note_id>/", views.note_page, name="note"),
    path("memory/<slug:note_id>/delete/", views.note_delete, name="note-delete"),
]
