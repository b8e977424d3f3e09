from django.urls import path

from frontend.mcp import views

urlpatterns = [
    path("mcp/", views.server_list, name="mcp-servers"),
    path("mcp/<slug:server_id>/", views.server_page, name="mcp-server"),
    path("mcp/<slug:server_id>/tools/", views.tools_allow, name="mcp-tools"),
    path("mcp/<slug:server_id>/remove/", views.server_remove, name="mcp-remove"),
    path("mcp/<slug:server_id>/oauth/<slug:issuer_hash>/", views.oauth_callback, name="mcp-callback"),
]
