"""Whether a runner may take another's silence for its end."""

from time import monotonic

from django.conf import settings


class Contact:
    """While the database is away, every runner falls silent.

    The first one back must not take the others' sessions, whose workspaces would lose what their checkpoints lack.
    """

    def __init__(self) -> None:
        self._last_beat = self._steady_from = monotonic()

    def note_beat(self) -> None:
        if self._is_broken:
            self._steady_from = monotonic() + settings.RETINUE_LEASE_SECONDS
        self._last_beat = monotonic()

    @property
    def is_steady(self) -> bool:
        """This runner has reached the database for a whole lease, so the others have had their chance to."""
        return not self._is_broken and monotonic() >= self._steady_from

    @property
    def _is_broken(self) -> bool:
        return bool(monotonic() - self._last_beat > settings.RETINUE_LEASE_SECONDS / 2)
