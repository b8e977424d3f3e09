from django import forms

from runners.sessions.states import Mode

MAX_SEQ = 2**31 - 1


class ModelForm(forms.Form):
    model = forms.CharField(required=False)
    thinking = forms.CharField(required=False)


class TaskForm(ModelForm):
    prompt = forms.CharField(strip=False, error_messages={"required": "Describe the task first."})
    repository = forms.CharField(required=False)
    ref = forms.CharField(required=False)
    private = forms.BooleanField(required=False)

    def clean_prompt(self) -> str:
        prompt: str = self.cleaned_data["prompt"]
        if prompt.isspace():
            raise forms.ValidationError(self.fields["prompt"].error_messages["required"])
        return prompt


class MessageForm(ModelForm):
    text = forms.CharField(strip=False, required=False)
    mode = forms.TypedChoiceField(choices=Mode.choices, coerce=Mode)
    idempotency_key = forms.CharField(required=False)


class ResumeForm(forms.Form):
    """Where a page's last turn starts, and the last event that it shows."""

    start = forms.IntegerField(min_value=0, max_value=MAX_SEQ, required=False)
    seen = forms.IntegerField(min_value=0, max_value=MAX_SEQ, required=False)

    def clean(self) -> dict[str, int]:
        return {name: value or 0 for name, value in self.cleaned_data.items()}
