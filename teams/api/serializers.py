from collections.abc import Mapping
from typing import Any

from rest_framework import serializers

from retinue.core.text import storable

_MOST_NAMED = 20


class StrictSerializer(serializers.Serializer[Any]):
    """Refuses a field that it does not know, so that a misspelt one is not silently dropped."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and (unknown := [name for name in data if name not in self.fields]):
            known = ", ".join(name for name, field in self.fields.items() if not field.read_only)
            detail = f"Unknown field. The fields are: {known}." if known else "This request takes no fields."
            raise serializers.ValidationError({storable(name): [detail] for name in unknown[:_MOST_NAMED]})
        return super().to_internal_value(data)
