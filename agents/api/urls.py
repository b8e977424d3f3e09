from django.urls import path

from agents.api.savings import SavingsApi

urlpatterns = [path("savings", SavingsApi.as_view(), name="api-savings")]
