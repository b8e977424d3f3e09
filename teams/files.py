"""A team's bytes, stored once by content. Owners refer to a file by a foreign key with on_delete=RESTRICT."""

import hashlib
from collections.abc import Iterable, Iterator
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, ManyToOneRel, OuterRef, QuerySet
from django.utils import timezone

from retinue.core.errors import NotFound
from teams.models import StoredFile

# A file is spared for this long after it was stored. Storing it again renews it once half has passed,
# so a caller always has that half to save the row that refers to it.
GRACE = timedelta(hours=1)
_BATCH = 500


@transaction.atomic
def files_store(*, team_id: int, contents: Iterable[bytes]) -> list[StoredFile]:
    """Return one file for each of the contents, in order, with its bytes left unloaded."""
    digests: list[str] = []
    by_digest: dict[str, bytes] = {}
    for content in contents:
        digests.append(hashlib.sha256(content).hexdigest())
        by_digest[digests[-1]] = content

    stored: dict[str, StoredFile] = {}
    now = timezone.now()
    # Sorted, so that two stores of overlapping files take their locks in the same order.
    for batch in _batches(sorted(by_digest)):
        files = StoredFile.objects.of(team_id).filter(sha256__in=batch).defer("content")
        _renew(files.filter(stored_at__lt=now - GRACE / 2))
        present = set(files.values_list("sha256", flat=True))
        missing = [
            StoredFile(team_id=team_id, sha256=digest, size=len(by_digest[digest]), content=by_digest[digest])
            for digest in batch
            if digest not in present
        ]
        files.bulk_create(missing, ignore_conflicts=True)
        stored.update((file.sha256, file) for file in files)
    return [stored[digest] for digest in digests]


def files_read(*, team_id: int, file_ids: Iterable[int]) -> dict[int, bytes]:
    contents: dict[int, bytes] = {}
    wanted = sorted(set(file_ids))
    for batch in _batches(wanted):
        rows = StoredFile.objects.of(team_id).filter(pk__in=batch).values_list("pk", "content")
        contents.update((pk, bytes(content)) for pk, content in rows)
    if len(contents) < len(wanted):
        raise NotFound
    return contents


def file_read(*, team_id: int, file_id: int) -> bytes:
    return files_read(team_id=team_id, file_ids=[file_id])[file_id]


def files_collect() -> None:
    """Housekeeping: delete the files that are past their grace and that no row refers to."""
    # Unscoped, because housekeeping serves every team.
    files_delete_unused(StoredFile.unscoped.filter(stored_at__lt=timezone.now() - GRACE))


def files_delete_unused(files: QuerySet[StoredFile]) -> None:
    unused = files
    for relation in StoredFile._meta.get_fields(include_hidden=True):
        if isinstance(relation, ManyToOneRel):
            owners = relation.field.model._base_manager.filter(**{relation.field.name: OuterRef("pk")})
            unused = unused.filter(~Exists(owners))

    for batch in _batches(list(unused.values_list("pk", flat=True))):
        with transaction.atomic():
            # A store that has renewed a file holds its lock, or has moved it out of `unused`.
            claimed = list(unused.filter(pk__in=batch).select_for_update(skip_locked=True).values_list("pk", flat=True))
            unused.filter(pk__in=claimed).only("pk").delete()


def _renew(files: QuerySet[StoredFile]) -> None:
    locked = list(files.select_for_update(no_key=True).order_by("sha256").values_list("pk", flat=True))
    files.filter(pk__in=locked).update(stored_at=timezone.now())


def _batches[T](items: list[T]) -> Iterator[list[T]]:
    return (items[start : start + _BATCH] for start in range(0, len(items), _BATCH))
