from django.urls import path

from skills.api import views

urlpatterns = [
    path("skills", views.SkillsApi.as_view(), name="api-skills"),
    path("skills/scan", views.ScanApi.as_view(), name="api-skill-scan"),
    path("skills/<slug:skill_id>", views.SkillApi.as_view(), name="api-skill"),
    path("skills/<slug:skill_id>/refresh", views.RefreshApi.as_view(), name="api-skill-refresh"),
]
