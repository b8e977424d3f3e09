from django.urls import path

from runners.extensions.memory.api.views import MemoryApi

urlpatterns = [path("memory", MemoryApi.as_view(), name="api-memory")]
