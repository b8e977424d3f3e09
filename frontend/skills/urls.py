from django.urls import path

from frontend.skills import importing, updating, views

urlpatterns = [
    path("agent/skills/", views.skills, name="skills"),
    path("agent/skills/commands", views.commands, name="skill-commands"),
    path("agent/skills/remove/", views.remove_source, name="skill-source-remove"),
    path("agent/skills/scans/<slug:scan_id>/", importing.scan, name="skill-scan"),
    path("agent/skills/scans/<slug:scan_id>/<int:row>/", importing.preview, name="skill-preview"),
    path("agent/skills/updates/", updating.updates, name="skill-updates"),
    path("agent/skills/updates/check/", updating.check_source, name="skill-updates-check"),
    path("agent/skills/<slug:skill_id>/", views.skill, name="skill"),
    path("agent/skills/<slug:skill_id>/file/", views.file, name="skill-file"),
    path("agent/skills/<slug:skill_id>/refresh/", updating.refresh, name="skill-refresh"),
    path("agent/skills/<slug:skill_id>/remove/", views.remove, name="skill-remove"),
]
