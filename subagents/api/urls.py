from django.urls import path

from subagents.api import views

urlpatterns = [
    path("subagents", views.SubagentsApi.as_view(), name="api-subagents"),
    path("subagents/sync", views.SyncApi.as_view(), name="api-subagent-sync"),
    path("subagents/<slug:subagent_id>", views.SubagentApi.as_view(), name="api-subagent"),
]
