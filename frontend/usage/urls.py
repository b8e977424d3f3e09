from django.urls import path

from frontend.usage import views

urlpatterns = [
    path("usage/", views.usage, name="usage"),
    path("usage/export/", views.export, name="usage-export"),
]
