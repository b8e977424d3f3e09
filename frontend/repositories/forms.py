from django import forms


class ConnectForm(forms.Form):
    token = forms.CharField(
        label="Access token",
        widget=forms.PasswordInput(attrs={"autocomplete": "off"}),
        help_text="A fine-grained token with read and write access to contents and pull requests.",
    )


class AddForm(forms.Form):
    repository = forms.CharField(widget=forms.TextInput(attrs={"placeholder": "owner/name, or its address"}))


def _code(label: str, help_text: str, *, rows: int, placeholder: str) -> forms.CharField:
    attrs = {"class": "mono", "rows": rows, "placeholder": placeholder, "spellcheck": "false"}
    return forms.CharField(label=label, help_text=help_text, required=False, widget=forms.Textarea(attrs))


class SettingsForm(forms.Form):
    setup_script = _code(
        "Set-up script",
        "Runs with bash in /project before the agent starts, and stops at the first command that fails. "
        "It may reach any public host.",
        rows=7,
        placeholder="npm ci",
    )
    variables = _code(
        "Environment variables",
        "One NAME=value on each line, for every command. Members and the agent can read them, so put no secret here.",
        rows=4,
        placeholder="NODE_ENV=test",
    )
    checks = _code(
        "Check commands",
        "One on each line, cheapest first. They verify the agent's work.",
        rows=4,
        placeholder="npm test",
    )
