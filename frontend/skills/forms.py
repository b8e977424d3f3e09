from django import forms

from retinue.core.errors import Invalid


class ScanForm(forms.Form):
    repository = forms.CharField(
        widget=forms.TextInput({"placeholder": "owner/name, or a link", "autocomplete": "off", "spellcheck": "false"})
    )
    ref = forms.CharField(
        label="Branch, tag or commit",
        required=False,
        widget=forms.TextInput({"placeholder": "The default branch", "autocomplete": "off", "spellcheck": "false"}),
    )


class ImportForm(forms.Form):
    # One field holds the rows' numbers, since thousands of checkboxes would pass Django's limit on fields.
    chosen = forms.RegexField(r"^[0-9]{1,5}( [0-9]{1,5})*$", required=False, widget=forms.HiddenInput)

    @property
    def rows(self) -> set[int]:
        return set(map(int, self.cleaned_data["chosen"].split())) if self.is_valid() else set()


class SourceForm(forms.Form):
    repository = forms.CharField()
    ref = forms.CharField()

    def source(self) -> dict[str, str]:
        if not self.is_valid():
            raise Invalid("The request names no repository and ref. Reload the page and try again.")
        return self.cleaned_data


class SearchForm(forms.Form):
    q = forms.CharField(required=False, max_length=200)
