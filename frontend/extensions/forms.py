"""The form that an extension's settings get, made from their JSON schema."""

from functools import cache
from typing import Any

from django import forms
from pydantic import BaseModel

# Text that may be longer than this gets several lines.
LINE_LENGTH = 200
MAX_TEXT_LENGTH = 100_000


class LinesField(forms.CharField):
    widget = forms.Textarea(attrs={"rows": 5})

    def to_python(self, value: Any) -> str | None:
        return super().to_python(value and value.replace("\r\n", "\n"))


class SettingsForm(forms.Form):
    def __init__(self, data: Any, *, model: type[BaseModel], stored: dict[str, Any]) -> None:
        super().__init__(data)
        for name, schema in editable(model).items():
            self.fields[name] = _field(schema)
            self.initial[name] = stored.get(name, schema.get("default"))


@cache
def editable(model: type[BaseModel]) -> dict[str, dict[str, Any]]:
    """The schema of each setting that has a control. Any other, such as a list, is left to the extension's own page."""
    whole = model.model_json_schema(by_alias=False)
    found = {}
    for name, outer in whole.get("properties", {}).items():
        options = outer.get("anyOf", [outer])
        inner, *others = [each for each in options if each.get("type") != "null"] or [{}]
        referred = whole.get("$defs", {}).get(inner.get("$ref", "").rpartition("/")[2], {})
        labels = {"title": name.replace("_", " ").capitalize(), "description": ""}
        schema = referred | labels | inner | outer | {"nullable": len(options) > 1}
        schema["title"] = model.model_fields[name].title or labels["title"]
        if not others and schema.get("type") in ("string", "integer", "number", "boolean"):
            found[name] = schema
    return found


def _field(schema: dict[str, Any]) -> forms.Field:
    """Limits here only guide the browser: the pydantic model has the last word."""
    common = {"label": schema["title"], "help_text": schema["description"]}
    if "enum" in schema:
        values = {str(value): value for value in schema["enum"]}
        choices = [("", "None")] * schema["nullable"] + [(key, key.replace("_", " ").capitalize()) for key in values]
        return forms.TypedChoiceField(
            choices=choices, coerce=values.get, empty_value=None, required=not schema["nullable"], **common
        )
    if schema["type"] == "boolean":
        return forms.BooleanField(required=False, **common)
    if schema["type"] == "string":
        is_long = schema.get("maxLength", 0) > LINE_LENGTH
        return (LinesField if is_long else forms.CharField)(
            max_length=schema.get("maxLength", MAX_TEXT_LENGTH),
            required="default" not in schema,
            empty_value=None if schema["nullable"] else "",
            **common,
        )
    return (forms.IntegerField if schema["type"] == "integer" else forms.FloatField)(
        min_value=schema.get("minimum"), max_value=schema.get("maximum"), required=not schema["nullable"], **common
    )
