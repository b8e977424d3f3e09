from django.apps import AppConfig


class RunnersConfig(AppConfig):
    name = "runners"

    def ready(self) -> None:
        from runners.egress import grants  # noqa: F401
        from runners.sessions import receivers  # noqa: F401
