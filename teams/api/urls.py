from django.urls import path

from teams.api.token import TokenApi

urlpatterns = [path("token", TokenApi.as_view(), name="api-token")]
