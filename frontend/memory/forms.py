from django import forms

from runners.extensions.memory import MOST_AT_START


class SettingsForm(forms.Form):
    distil = forms.BooleanField(label="Have a low-tier model take notes from finished sessions", required=False)
    notes_at_start = forms.IntegerField(
        label="Notes given with a task", help_text="The most relevant ones.", min_value=0, max_value=MOST_AT_START
    )


class NoteForm(forms.Form):
    text = forms.CharField(label="Note", widget=forms.Textarea(attrs={"rows": 4}))
