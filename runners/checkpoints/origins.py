"""Where a session's files come from."""

from dataclasses import dataclass

from django.conf import settings

from agents.repositories.models import Repository
from retinue.core import prepared
from retinue.core.errors import Invalid, Unprocessable
from retinue.core.git import MIB
from retinue.core.github_address import read_address, read_ref
from runners.checkpoints import bundles, limits
from runners.checkpoints.models import Origin
from runners.sessions.models import Session
from teams.files import files_store

BRANCH_PREFIX = "retinue/"


@dataclass(frozen=True)
class Source:
    """A checked request for a repository, an upload or neither."""

    repository: str = ""
    ref: str = ""
    link: tuple[str, ...] = ()
    bundle: bytes | None = None
    commit: str = ""


def read_source(*, repository: str, ref: str, bundle: bytes | None) -> Source:
    ref = read_ref(ref)
    if repository.strip():
        if bundle is not None:
            raise Invalid("Start from a repository or from a bundle, not both.", attr="bundle")
        address = read_address(repository, github_url=settings.RETINUE_GITHUB_URL)
        return Source(address.repository.lower(), ref, address.ref_and_path)
    if ref:
        raise Invalid("Name the repository that this branch, tag or commit is in.", attr="ref")
    if bundle is None:
        return Source()
    if len(bundle) > limits.UPLOAD_BYTES:
        raise Unprocessable("too_large", f"The bundle is over {limits.UPLOAD_BYTES // MIB} MiB.", attr="bundle")
    return Source(bundle=bundle, commit=bundles.commit_of(bundle))


def origin_create(session: Session, source: Source) -> None:
    if not (source.repository or source.bundle):
        return
    origin = Origin(team_id=session.team_id, session=session, link=source.link, commit=source.commit)
    if source.bundle:
        [origin.upload] = files_store(team_id=session.team_id, contents=[source.bundle])
    else:
        take_settings(origin, source.repository)
    origin.save(force_insert=True)


def take_settings(origin: Origin, repository: str) -> None:
    listed = Repository.objects.of(origin.team_id).filter(name=repository).first() or Repository()
    origin.setup_script, origin.variables, origin.checks = listed.setup_script, listed.variables, listed.checks


def origin_of(team_id: int, root_id: str) -> Origin | None:
    return prepared.fetch_one(lambda team, root: Origin.objects.of(team).filter(pk=root), team_id, root_id)


def branch_of(root_id: str) -> str:
    """The one branch that a session works on and publishes."""
    return BRANCH_PREFIX + root_id
