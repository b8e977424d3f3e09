from allauth.account import views as allauth
from django.urls import path

from frontend.accounts import views
from teams.links import operator_exists

urlpatterns = [
    path(
        "accounts/login/", allauth.LoginView.as_view(extra_context={"is_set_up": operator_exists}), name="account_login"
    ),
    path("accounts/logout/", allauth.logout, name="account_logout"),
    path("accounts/password/change/", allauth.password_change, name="account_change_password"),
    path("link/<str:token>", views.open_link, name="link"),
]
