from django.urls import path

from frontend.subagents import views

urlpatterns = [
    path("agent/subagents/", views.tab, name="subagents"),
    path("agent/subagents/new/", views.create, name="subagent-create"),
    path("agent/subagents/built-in/<slug:built_in>/", views.built_in, name="subagent-built-in"),
    path("agent/subagents/built-in/<slug:built_in>/reset/", views.reset, name="subagent-reset"),
    path("agent/subagents/<slug:subagent_id>/", views.edit, name="subagent"),
    path("agent/subagents/<slug:subagent_id>/delete/", views.delete, name="subagent-delete"),
]
