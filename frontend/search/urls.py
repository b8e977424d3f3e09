from django.urls import path

from frontend.search import views

urlpatterns = [path("agent/extensions/web-access/search/", views.web_search, name="web-search")]
