from django import forms


class SearchForm(forms.Form):
    engine = forms.ChoiceField(
        label="Search engine",
        required=False,
        choices=[("", "None"), ("searxng", "SearXNG"), ("brave", "Brave Search")],
    )
    address = forms.CharField(
        label="SearXNG's address",
        required=False,
        max_length=500,
        widget=forms.TextInput({"placeholder": "https://search.example.com", "spellcheck": "false"}),
        help_text="Its search.formats must list json. An address on a private network needs the operator's consent.",
    )
    key = forms.CharField(
        label="Brave's API key",
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Stored encrypted. Leave it empty to keep a saved key. Choosing another engine deletes it.",
    )
