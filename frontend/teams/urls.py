from django.urls import include, path

from frontend.teams import data, keys, logins, members, operator, views

settings_pages = [
    path("", views.team_settings, name="team-settings"),
    path("leave/", views.team_leave, name="team-leave"),
    path("members/", members.member_list, name="members"),
    path("members/<slug:membership_id>/", members.member_detail, name="member"),
    path("members/<slug:membership_id>/remove/", members.member_remove, name="member-remove"),
    path("members/<slug:membership_id>/reset/", members.member_reset, name="member-reset"),
    path("members/links/<slug:link_id>/revoke/", members.revoke_link, name="link-revoke"),
    path("keys/", keys.key_list, name="keys"),
    path("keys/<slug:key_id>/revoke/", keys.key_revoke, name="key-revoke"),
    path("logins/", logins.token_list, name="tokens"),
    path("logins/<slug:token_id>/revoke/", logins.token_revoke, name="token-revoke"),
    path("data/", data.team_data, name="team-data"),
    path("audit/", views.audit_log, name="audit"),
]

urlpatterns = [
    path("", views.home, name="home"),
    path("teams/new/", views.team_create, name="team-create"),
    path("device/", logins.device, name="device"),
    path("operator/", operator.operator, name="operator"),
    path("t/<slug:team_slug>/settings/", include(settings_pages)),
]
