"""Managers that make a query without its tenant an error rather than a leak."""

from typing import ClassVar, Self

from django.db import models


class UnscopedQuery(RuntimeError):
    pass


class ScopedManager[M: models.Model](models.Manager[M]):
    """Gives rows only through `of`. Declare `unscoped = models.Manager()` before it, for Django's own queries."""

    def __init__(self, field: str = "team_id") -> None:
        super().__init__()
        self.scope_field = field

    def of(self, value: int | str) -> models.QuerySet[M]:
        return super().get_queryset().filter(**{self.scope_field: value})

    def get_queryset(self) -> models.QuerySet[M]:
        raise UnscopedQuery(f"Use {self.model.__name__}.objects.of({self.scope_field}).")


class TeamOwned(models.Model):
    team = models.ForeignKey("teams.Team", on_delete=models.CASCADE)

    # The first manager is the default one, which relations and validation use.
    unscoped: ClassVar[models.Manager[Self]] = models.Manager()
    objects: ClassVar[ScopedManager[Self]] = ScopedManager()

    class Meta:
        abstract = True
