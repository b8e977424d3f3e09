from django.urls import path

from frontend.extensions import views

urlpatterns = [
    path("agent/extensions/", views.extensions_tab, name="extensions"),
    path("agent/extensions/<slug:name>/settings/", views.extension_settings, name="extension-settings"),
]
