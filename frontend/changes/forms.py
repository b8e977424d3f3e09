from django import forms

from runners.publishing.services import MAX_TITLE_LENGTH


class CommentForm(forms.Form):
    path = forms.CharField(strip=False, max_length=4096)
    line = forms.IntegerField(min_value=1, max_value=2**31 - 1)
    removed = forms.BooleanField(required=False)
    quote = forms.CharField(strip=False, required=False)
    text = forms.CharField(required=False)


class ReviewForm(forms.Form):
    text = forms.CharField(required=False)


class PublishForm(forms.Form):
    title = forms.CharField(required=False, max_length=MAX_TITLE_LENGTH)
    body = forms.CharField(
        label="Description",
        required=False,
        widget=forms.Textarea({"rows": 4}),
        help_text="Left empty, it is the last one published, or else the agent's answer. A receipt is added.",
    )
