from collections.abc import Mapping
from typing import Any

from django import forms

from agents.llm.messages import ThinkingLevel
from agents.providers.accounts import Account
from agents.providers.catalog import MAX_RATE, MAX_WINDOW, ModelInfo, Price, Provider, SignIn, Tier

LOCAL_OLLAMA = "http://127.0.0.1:11434"
_EXAMPLES = {"azure-openai": "https://NAME.openai.azure.com", "ollama": "https://ollama.example.com"}
_VERBATIM = {"spellcheck": "false", "autocapitalize": "off", "autocomplete": "off"}


class CredentialForm(forms.Form):
    # A password field, so that a refused form does not send the key back.
    key = forms.CharField(label="API key", required=False, widget=forms.PasswordInput(_VERBATIM))
    address = forms.CharField(label="Base URL", required=False, widget=forms.TextInput(_VERBATIM))
    model = forms.CharField(
        required=False,
        widget=forms.TextInput(_VERBATIM),
        help_text="The model to check with. Leave it empty to let Retinue pick one.",
    )

    def __init__(
        self, data: Mapping[str, Any] | None, *, provider: Provider, saved: Account | None, on_platform: bool
    ) -> None:
        local = LOCAL_OLLAMA if on_platform and provider.id == "ollama" else ""
        super().__init__(data, initial={"address": saved.base_url if saved else local})
        self.provider = provider
        key, address, model = self.fields.values()
        address.required = not provider.base_url
        address.widget.attrs["placeholder"] = provider.base_url or _EXAMPLES.get(provider.id, "https://example.com/v1")
        if provider.base_url:
            address.help_text = "Change it only to go through a gateway."
        elif on_platform:
            address.help_text = "As Retinue's server reaches it."
        else:
            address.help_text = "A public address. Only the operator can add one on a private network."
        if saved and saved.secret.token:
            key.help_text = "Leave it empty to keep the saved key. A new base URL needs the key again."
        elif provider.sign_in is SignIn.OPTIONAL_KEY:
            key.help_text = "Only if the endpoint asks for one."
        else:
            key.required, key.help_text = True, "Stored encrypted, and never shown again."
        if provider.id == "azure-openai":
            model.label, model.help_text, model.required = "Deployment", "Its name in Azure.", not saved


class ModelForm(forms.Form):
    model = forms.ChoiceField()

    def __init__(self, data: Mapping[str, Any] | None, *, accounts: Mapping[str, Account], **options: Any) -> None:
        super().__init__(data, **options)
        model = self.fields["model"]
        assert isinstance(model, forms.ChoiceField)
        groups = [
            (account.provider.label, [(f"{provider_id}/{name}", name) for name in account.models])
            for provider_id, account in accounts.items()
            if account.models
        ]
        model.choices = groups if model.required else [("", "The first provider's medium tier"), *groups]


class DefaultForm(ModelForm):
    thinking = forms.TypedChoiceField(
        label="Thinking level", choices=[(level.value, level.value) for level in ThinkingLevel], coerce=ThinkingLevel
    )


class PlatformDefaultForm(ModelForm):
    model = forms.ChoiceField(required=False)


def _rate(label: str) -> forms.DecimalField:
    return forms.DecimalField(label=label, required=False, min_value=0, max_value=MAX_RATE, decimal_places=6)


class DescribeForm(forms.Form):
    model = forms.CharField(widget=forms.TextInput(_VERBATIM), help_text="Its id, as the provider writes it.")
    context_window = forms.IntegerField(required=False, min_value=1, max_value=MAX_WINDOW, help_text="In tokens.")
    tier = forms.TypedChoiceField(
        required=False,
        choices=[("", "From its name"), *((tier.value, tier.value) for tier in Tier)],
        coerce=Tier,
        empty_value=None,
    )
    input = _rate("Input")
    output = _rate("Output")
    cache_read = _rate("Cache read")
    cache_write = _rate("Cache write")

    @staticmethod
    def initial_for(info: ModelInfo) -> dict[str, Any]:
        return {"model": info.name, "context_window": info.context_window, "tier": info.tier, **dict(info.price or {})}

    def clean(self) -> dict[str, Any]:
        rates = {name: self.cleaned_data.pop(name, None) for name in Price.model_fields}
        if self.errors or all(rate is None for rate in rates.values()):
            return self.cleaned_data
        if rates["input"] is None or rates["output"] is None:
            raise forms.ValidationError("A price needs both an input and an output rate. Enter 0 for a free model.")
        price = Price(**{name: rates["input"] if rate is None else rate for name, rate in rates.items()})
        return {**self.cleaned_data, "price": price}


class GrantForm(forms.Form):
    granted = forms.BooleanField(label="May use the platform's providers", required=False)
    dollars = forms.DecimalField(
        label="US dollars a month", required=False, min_value=0, decimal_places=6, help_text="Empty for no limit."
    )
    tokens = forms.IntegerField(label="Tokens a month", required=False, min_value=0, help_text="Empty for no limit.")
