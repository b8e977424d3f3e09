from django import forms

from agents.rules.models import Approvals, Network


class NetworkForm(forms.Form):
    network = forms.TypedChoiceField(choices=Network.choices, coerce=Network)


class HostsForm(forms.Form):
    hosts = forms.CharField(
        label="Add hosts",
        help_text="Names, addresses or pasted URLs, separated by spaces or lines. *.example.com covers all subdomains.",
        widget=forms.Textarea({"rows": 2, "placeholder": "example.com *.example.org", "spellcheck": "false"}),
    )


class RemovalForm(forms.Form):
    host = forms.CharField()


class ApprovalsForm(forms.Form):
    approvals = forms.TypedChoiceField(choices=Approvals.choices, coerce=Approvals)
    patience_minutes = forms.IntegerField(
        label="Minutes to wait for a person",
        help_text="After that, a call or a host counts as denied. Unattended sessions are denied at once.",
    )
