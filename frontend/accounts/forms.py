from typing import Any

from allauth.account import forms as allauth
from allauth.core import context
from allauth.mfa.base.forms import AuthenticateForm
from allauth.mfa.totp.forms import ActivateTOTPForm
from django import forms
from django.contrib import messages
from django.http import QueryDict

from teams.accounts import old_password_retire
from teams.models import NAME_LENGTH, User
from teams.signing_in import recovery_codes_left

PASSWORD_HELP = "At least 10 characters."


def _drop_placeholders(form: forms.BaseForm) -> None:
    """allauth repeats each label as a placeholder."""
    for field in form.fields.values():
        field.widget.attrs.pop("placeholder", None)


def _new_password(label: str) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": "new-password"}, render_value=True)
    return forms.CharField(label=label, strip=False, help_text=PASSWORD_HELP, widget=widget)


def _code() -> forms.CharField:
    attributes = {"autocomplete": "one-time-code", "inputmode": "numeric", "autofocus": True}
    return forms.CharField(widget=forms.TextInput(attributes))


class SignInForm(allauth.LoginForm):  # type: ignore[misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _drop_placeholders(self)
        # After a refusal the address is still there, and the password is not.
        self.fields["password" if self.is_bound else "login"].widget.attrs["autofocus"] = True


class ChangePasswordForm(allauth.ChangePasswordForm):  # type: ignore[misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _drop_placeholders(self)
        self.fields["oldpassword"].label = "Current password"
        self.fields["password1"].label = "New password"
        self.fields["password1"].help_text = PASSWORD_HELP
        self.fields["password2"].label = "New password again"

    def save(self) -> None:
        super().save()
        old_password_retire(user=self.user)


class FirstCodeForm(ActivateTOTPForm):  # type: ignore[misc]
    code = _code()


class CodeForm(AuthenticateForm):  # type: ignore[misc]
    code = _code()

    def save(self) -> None:
        super().save()
        if self.authenticator.type == self.authenticator.Type.RECOVERY_CODES:
            left = recovery_codes_left(self.user)
            advice = "If your app is lost, turn two-step sign-in off and on again under Sign-in and security."
            messages.warning(context.request, f"That recovery code is used up, which leaves {left}. {advice}")


def password_check(user: User, data: QueryDict | None, *, prefix: str | None = None) -> forms.Form:
    """Asks for the password again. Wrong ones count against the limit on signing in."""
    form: forms.Form = allauth.ReauthenticateForm(data, user=user, prefix=prefix)
    _drop_placeholders(form)
    form.fields["password"].label = "Your password"
    return form


class JoinForm(forms.Form):
    name = forms.CharField(
        label="Your name", max_length=NAME_LENGTH, widget=forms.TextInput({"autocomplete": "name", "autofocus": True})
    )
    password = _new_password("Password")


class FirstTeamForm(forms.Form):
    team_name = forms.CharField(max_length=NAME_LENGTH, help_text="You can rename it, and add more teams, later.")


class SetupForm(JoinForm, FirstTeamForm):
    email = forms.EmailField(widget=forms.EmailInput({"autocomplete": "username"}))

    field_order = ["name", "email", "password", "team_name"]


class ResetForm(forms.Form):
    password = _new_password("New password")
