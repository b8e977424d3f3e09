from django.urls import path

from frontend.rules import views

urlpatterns = [path("settings/rules/", views.rules, name="rules")]
