"""Apart from `authentication`, which DRF imports while drf-spectacular is itself still being imported."""

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.openapi import AutoSchema

from teams.api.authentication import BearerAuthentication


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BearerAuthentication
    name = "apiKey"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        description = "A team API key, from Settings in the dashboard, or a personal token from `retinue login`."
        return {"type": "http", "scheme": "bearer", "description": description}
