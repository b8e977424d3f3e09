import os

import psutil
import pytest

from retinue.core.errors import Refusal
from retinue.core.git import MIB, GitFailed, scratch_repository
from retinue.core.github import Remote, Resolved
from tests.fixtures.sessions import eventually
from tests.fixtures.skills import REPOSITORY


@pytest.fixture
def git():
    with scratch_repository(seconds=60, max_disk=MIB) as scratch:
        yield scratch


@pytest.fixture
def remote(git, github):
    github.commit(REPOSITORY, {"a": "1"})
    return Remote(git, REPOSITORY)


def refused(action):
    with pytest.raises(Refusal) as caught:
        action()
    return f"{caught.value.code}: {caught.value.detail}"


def test_refs_resolve_by_their_exact_names(remote, github):
    old = github.git(REPOSITORY, "rev-parse", "main")
    github.git(REPOSITORY, "tag", "--annotate", "--message=One", "v1", old)
    github.git(REPOSITORY, "tag", "main", old)
    main = github.commit(REPOSITORY, {"a": "2"})
    feature = github.commit(REPOSITORY, {"a": "3"}, branch="feature/main")

    assert remote.resolve() == remote.resolve("main") == Resolved("main", main)
    assert remote.resolve("v1") == Resolved("v1", old)
    assert remote.resolve("refs/tags/main") == Resolved("refs/tags/main", old)
    assert remote.resolve(old.upper()) == remote.resolve(old[:7]) == Resolved(old, old)
    assert remote.resolve(ref_and_path=["feature", "main", "a b", "c"]) == Resolved("feature/main", feature, "a b/c")
    assert remote.resolve("v1", ref_and_path=["main", "a"]) == Resolved("v1", old)
    for missing in "feature", "abcdef0":
        assert refused(lambda ref=missing: remote.resolve(ref)).startswith("ref_not_found")


def test_a_private_repository_needs_its_token(remote, github, git):
    github.tokens[REPOSITORY] = "right"

    assert refused(remote.resolve).startswith("repository_not_found")
    assert refused(Remote(git, REPOSITORY, "wrong").resolve).startswith("repository_not_found")
    allowed = Remote(git, REPOSITORY, "right")
    allowed.fetch([allowed.resolve().commit])
    assert "right" not in repr(allowed) + (git.folder / "config").read_text()


def test_the_servers_own_git_credentials_are_not_lent(remote, github, tmp_path, monkeypatch):
    github.tokens[REPOSITORY] = "operators"
    (tmp_path / ".netrc").write_text("machine 127.0.0.1 login x password operators\n")
    (askpass := tmp_path / "askpass").write_text("#!/bin/sh\necho operators\n")
    askpass.chmod(0o755)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GIT_ASKPASS", str(askpass))

    assert refused(remote.resolve).startswith("repository_not_found")


def test_a_redirect_is_not_followed(remote, github):
    github.statuses[REPOSITORY] = 301

    assert "moved or was renamed" in refused(remote.resolve)
    assert len(github.requests) == 1


def test_a_host_that_hangs_is_given_up_and_no_process_stays(remote, github, monkeypatch):
    monkeypatch.setattr("retinue.core.github.ANSWER_SECONDS", 0.3)
    github.hanging.add(REPOSITORY)

    assert "did not answer in time" in refused(remote.resolve)
    eventually(
        lambda: not any(github.url in " ".join(each.info["cmdline"] or ()) for each in psutil.process_iter(["cmdline"]))
    )


def test_a_download_past_the_disk_limit_is_refused(remote, github):
    commit = github.commit(REPOSITORY, {"noise": os.urandom(2 * MIB)})

    assert refused(lambda: remote.fetch([commit])).startswith("too_large")


def test_a_teams_scratch_repositories_share_a_cap_and_the_first_goes_on(github, settings):
    settings.RETINUE_REPOSITORY_MB = 1
    commit = github.commit(REPOSITORY, {"noise": os.urandom(600_000)})

    def fetch(team_id):
        with scratch_repository(seconds=60, max_disk=MIB, team_id=team_id) as git:
            Remote(git, REPOSITORY).fetch([commit])

    with scratch_repository(seconds=60, max_disk=MIB, team_id=1) as first:
        Remote(first, REPOSITORY).fetch([commit])
        assert refused(lambda: fetch(1)).startswith("scratch_full")
        fetch(2)
        assert first.run("cat-file", "-t", commit) == b"commit\n"
    fetch(1)


def test_a_local_command_never_fetches(remote, github, git):
    commit = remote.resolve().commit
    remote.fetch([commit], "--filter=blob:none")
    github.requests.clear()

    with pytest.raises(GitFailed):
        git.run("cat-file", "blob", f"{commit}:a")
    assert github.requests == []
