from django.urls import path

from frontend.usage import export, views

urlpatterns = [
    path("usage/", views.usage, name="usage"),
    path("usage/export/", export.export, name="usage-export"),
]
