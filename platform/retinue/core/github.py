"""Git's traffic with the configured GitHub host: resolving refs, fetching, and saying why either failed."""

import base64
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from django.conf import settings

from retinue.core.errors import Refusal, Unprocessable, UpstreamFailure
from retinue.core.git import Git, GitFailed, GitTimedOut, scratch_repository
from retinue.core.github_address import is_ref_name

ANSWER_SECONDS = 10  # for the list of refs, which comes first and so finds a host that hangs
STALL_SECONDS = 30
COMMIT_ID = re.compile(r"[0-9a-fA-F]{40}")

_SHORT_COMMIT_ID = re.compile(r"[0-9a-fA-F]{7,39}")
_MAX_REF_DEPTH = 20


@dataclass(frozen=True)
class Resolved:
    ref: str  # resolves the same way next time: a branch, a tag or a full commit id
    commit: str
    path: str = ""  # what followed the ref in a link


@dataclass(frozen=True)
class Remote:
    git: Git
    repository: str
    token: str | None = field(default=None, repr=False)

    def run(self, *arguments: str, stdin: bytes = b"", seconds: float | None = None) -> bytes:
        """Run a command that talks to `origin`, which is this repository on the configured host."""
        try:
            return self.git.run(*arguments, stdin=stdin, settings=self._settings(), seconds=seconds)
        except GitTimedOut:
            raise self._unavailable("it did not answer in time") from None
        except GitFailed as failure:
            refusal = self._refusal(str(failure))
        if self.token and refusal.code == "repository_not_found":
            # GitHub turns away an expired token even where none is needed.
            with suppress(Refusal):
                return replace(self, token=None).run(*arguments, stdin=stdin, seconds=seconds)
        raise refusal

    def fetch(self, wanted: Sequence[str], *options: str) -> None:
        """Fetch any number of object ids or refspecs in one exchange."""
        stdin = "".join(f"{each}\n" for each in wanted).encode()
        self.run("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", *options, "--stdin", "origin", stdin=stdin)

    def push(self, commit: str, branch: str) -> None:
        """Move one branch forward, never by force."""
        try:
            # Without negotiation, a shallow clone sends every file once the host's branches have moved on.
            values = self._settings() | {"push.negotiate": "true"}
            self.git.run("push", "--no-verify", "origin", f"{commit}:refs/heads/{branch}", settings=values)
        except GitTimedOut:
            raise self._unavailable("it did not answer in time") from None
        except GitFailed as failure:
            raise self._push_refusal(str(failure)) from None

    def require_readable(self) -> None:
        self.run("ls-remote", "origin", "HEAD", seconds=ANSWER_SECONDS)

    def branch_tip(self, branch: str) -> str | None:
        return self._list([f"refs/heads/{branch}"]).get(f"refs/heads/{branch}")

    def resolve(self, ref: str = "", *, ref_and_path: Sequence[str] = ()) -> Resolved:
        """Find the commit of `ref`, else of a link's ref, else of the default branch. A branch wins over a tag."""
        steps = [ref] if ref else list(ref_and_path)
        if not steps or steps[0] == "HEAD":
            return self._default_branch(path="/".join(steps[1:]))
        if COMMIT_ID.fullmatch(steps[0]):
            return Resolved(steps[0].lower(), steps[0].lower(), "/".join(steps[1:]))
        splits = {"/".join(steps[:end]): "/".join(steps[end:]) for end in range(min(len(steps), _MAX_REF_DEPTH), 0, -1)}
        names = [name for name in splits if is_ref_name(name)]
        commits = self._list([full for name in names for full in _full_names(name)]) if names else {}
        for name in names:
            if commit := next((commits[full] for full in _full_names(name) if full in commits), None):
                return Resolved(name, commit, splits[name])
        if _SHORT_COMMIT_ID.fullmatch(steps[0]) and (commit := self._expand(steps[0])):
            return Resolved(commit, commit, "/".join(steps[1:]))
        wanted = f"named “{ref}”" if ref else "that matches the link"
        raise Unprocessable("ref_not_found", f"{self.repository} has no branch, tag or commit {wanted}.", attr="ref")

    def _list(self, patterns: Sequence[str]) -> dict[str, str]:
        listing = self.run("ls-remote", "--heads", "--tags", "origin", *patterns, seconds=ANSWER_SECONDS)
        return {name: commit for commit, name in re.findall(r"(\w{40})\t(.+)", listing.decode(errors="replace"))}

    def _default_branch(self, *, path: str) -> Resolved:
        listing = self.run("ls-remote", "--symref", "origin", "HEAD", seconds=ANSWER_SECONDS).decode(errors="replace")
        commit = re.search(r"^(\w{40})\tHEAD$", listing, re.MULTILINE)
        if not commit:
            detail = f"{self.repository} is empty or has no default branch. Name a branch, tag or commit."
            raise Unprocessable("ref_not_found", detail, attr="ref")
        branch = re.search(r"^ref: refs/heads/(.+)\tHEAD$", listing, re.MULTILINE)
        return Resolved(branch[1] if branch and is_ref_name(branch[1]) else "HEAD", commit[1], path)

    def _expand(self, prefix: str) -> str | None:
        """A host cannot look up a short id, so fetch the history without its files and look there."""
        git = self.git
        with scratch_repository(seconds=STALL_SECONDS, max_disk=git.max_disk, team_id=git.scratch_of) as history:
            refspecs = ["refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*"]
            Remote(history, self.repository, self.token).fetch(refspecs, "--filter=tree:0")
            try:
                return history.run("rev-parse", "--verify", "--quiet", f"{prefix}^{{commit}}").decode().strip()
            except GitFailed, GitTimedOut:
                return None

    def _settings(self) -> dict[str, str]:
        url = f"{settings.RETINUE_GITHUB_URL.rstrip('/')}/{self.repository}.git"
        values = {
            "remote.origin.url": url,
            f"protocol.{urlsplit(url).scheme}.allow": "always",
            "http.lowSpeedLimit": "1",
            "http.lowSpeedTime": str(STALL_SECONDS),
        }
        if self.token:
            credentials = base64.b64encode(f"x-access-token:{self.token}".encode()).decode()
            values[f"http.{url}.extraHeader"] = f"Authorization: Basic {credentials}"
        return values

    def _refusal(self, message: str) -> Refusal:
        if re.search(r"not our ref|unadvertised object|couldn't find remote ref", message):
            return Unprocessable("ref_not_found", f"{self.repository} has no such commit.", attr="ref")
        if re.search(r"could not read Username|Authentication failed|(?i:repository.* not found)", message):
            detail = f"{self.repository} does not exist or is private. Check its owner and name."
            if self.token:
                detail = f"{self.repository} does not exist, or the team's GitHub token cannot read it or has expired."
            return Unprocessable("repository_not_found", detail, attr="repository")
        status = re.search(r"(?:returned error:|HTTP) (\d{3})", message)
        if status and status[1].startswith("3"):
            detail = f"{self.repository} has moved or was renamed. Use its current address."
            return Unprocessable("repository_not_found", detail, attr="repository")
        if status:
            return self._unavailable(f"it answered with HTTP status {status[1]}")
        # Git quotes the address, in which an operator may have put a mirror's password.
        last_line = re.sub(r"unable to access '.*?': |\S+://\S+", "", message.rpartition("\n")[2])
        return self._unavailable(last_line.removeprefix("fatal: ").rstrip(". ")[:200] or "git failed")

    def _push_refusal(self, message: str) -> Refusal:
        if re.search(r"returned error: 403", message):
            return Unprocessable("github_refused", f"The team's GitHub token needs write access to {self.repository}.")
        reason = re.search(r"\[remote rejected\].*? \((.*)\)", message)
        if reason and not re.search(r"cannot lock ref|failed to update ref|already exists", reason[1]):
            return Unprocessable("github_refused", f"GitHub refused the push: {reason[1][:300]}.")
        return self._refusal(message)

    def _unavailable(self, cause: str) -> UpstreamFailure:
        return UpstreamFailure("source_unavailable", f"GitHub could not serve {self.repository}: {cause}. Try again.")


def _full_names(name: str) -> list[str]:
    """What a name may stand for, in order of precedence. The line ending in ^{} is an annotated tag's commit."""
    if name.startswith(("refs/heads/", "refs/tags/")):
        return [f"{name}^{{}}", name]
    return [f"refs/heads/{name}", f"refs/tags/{name}^{{}}", f"refs/tags/{name}"]
