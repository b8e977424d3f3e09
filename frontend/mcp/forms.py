from django import forms

from agents.mcp.models import SignIn


def _secret(label: str, help_text: str = "") -> forms.CharField:
    widget = forms.PasswordInput(attrs={"autocomplete": "new-password"})
    return forms.CharField(label=label, help_text=help_text, required=False, widget=widget)


class AddForm(forms.Form):
    name = forms.CharField(help_text="What the agent calls it, such as tracker.")
    url = forms.CharField(
        label="Address",
        help_text="Its streamable HTTP endpoint.",
        widget=forms.TextInput(attrs={"placeholder": "https://example.com/mcp", "inputmode": "url"}),
    )
    sign_in = forms.ChoiceField(label="Sign-in", choices=SignIn.choices)
    token = _secret("Bearer token", "Only for that way of signing in. It is encrypted, and never enters a sandbox.")
    list_host = forms.BooleanField(label="Add its host to the team's allowed hosts", required=False, initial=True)


class TokenForm(forms.Form):
    token = _secret("New token")


class OAuthClientForm(forms.Form):
    client_id = forms.CharField(required=False, max_length=2000)
    client_secret = _secret("Client secret")
