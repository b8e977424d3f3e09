from django.urls import path

from frontend.repositories import views

urlpatterns = [
    path("repositories/", views.repository_list, name="repositories"),
    path("repositories/github/connect/", views.github_connect, name="github-connect"),
    path("repositories/github/disconnect/", views.github_disconnect, name="github-disconnect"),
    path("repositories/<slug:repository_id>/", views.repository_settings, name="repository"),
    path("repositories/<slug:repository_id>/remove/", views.repository_remove, name="repository-remove"),
]
