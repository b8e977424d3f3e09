import asyncio

import pytest
from typer.testing import CliRunner

from retinue.cli.main import app
from retinue.client import local
from retinue.client.api import Client
from retinue.client.errors import ClientError
from retinue.client.local import store as store_module
from retinue.client.local.checkout import Checkout
from retinue.client.local.patching import apply_patch
from retinue.client.local.store import Store
from runners.checkpoints.limits import UPLOAD_BYTES
from tests.fixtures.checkouts import committed, contents, git, write
from tests.fixtures.sessions import TeamApi
from tests.servers.model import call, say

LINES = b"".join(b"line %d\n" % number for number in range(30))


@pytest.fixture
def member(web, team, token_client, monkeypatch):
    secret = token_client("member").secret
    for name, value in {"URL": web, "TEAM": team.slug, "API_KEY": secret}.items():
        monkeypatch.setenv(f"RETINUE_{name}", value)
    with TeamApi(web, team.slug, secret) as api:
        yield api


def start_here(folder, **fields):
    async def start():
        async with Client() as client:
            return await local.start_here(client, folder, **fields)

    return asyncio.run(start())


def store_in(folder):
    checkout = Checkout.around(folder)
    return Store(checkout, checkout.folder_of("session"))


def new_file(path, content="text", mode="100644"):
    head = f"diff --git a/{path} b/{path}\nnew file mode {mode}\n--- /dev/null\n+++ b/{path}\n"
    return f"{head}@@ -0,0 +1 @@\n+{content}\n\\ No newline at end of file\n".encode()


def changed_file(path, old, new):
    return f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-{old}\n+{new}\n".encode()


def test_a_working_tree_goes_there_and_back(member, worker, model, tmp_path, monkeypatch):
    start = {"dos.txt": b"a\r\nb\r\n", "old name": LINES, "src/茶.bin": b"\0\1", "long": LINES + b"end\n", "gone": b"x"}
    top = committed(tmp_path / "shop", {**start, ".gitignore": b".env\n"})
    git(top, "config", "core.autocrlf", "input")
    write(top, {"dos.txt": b"stashed"})
    git(top, "stash")
    write(top, {"staged": b"staged\n"})
    git(top, "add", "staged")
    write(top, {"staged": b"edited\n", "naïve.txt": b"new\r\n", ".env": b"secret", "dos.txt": b"a\r\nb\r\nc\r\n"})
    (top / "gone").unlink()
    committed(top / "vendored", {"theirs": b"x"})
    before, repository = contents(top), contents(top / ".git", without="retinue")
    first = (
        r"ls -A; cat staged; printf 'd\r\n' | tee -a dos.txt >> naïve.txt; mv 'old name' 'new ñame';"
        r"printf '\0\2' > src/茶.bin; sed -i 's/line 2$/two/' long; printf x > $'\e[2Jrun'; chmod +x staged"
    )
    model.script("edit", call("bash", command=first), say("One."), call("bash", command="sed -i s/end/END/ long"))
    monkeypatch.chdir(top / "src")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))

    def apply(*options):
        return CliRunner().invoke(app, ["apply", session["id"], *options])

    assert CliRunner().invoke(app, ["run", "--here", "--mode", "text", "edit"]).stdout == "One.\n"
    [session] = member.get("/sessions").json()["results"]
    assert session["private"]
    seen = member.results(session["id"])[0]["text"].splitlines()
    assert set(seen) == {".git", ".gitignore", "dos.txt", "long", "naïve.txt", "old name", "src", "staged", "edited"}
    done = apply()
    assert "Applied changes to 8 files." in done.output
    assert "\x1b" not in done.output
    del before["old name"]
    assert contents(top) == before | {
        "dos.txt": b"a\r\nb\r\nc\r\nd\r\n",
        "naïve.txt": b"new\r\nd\r\n",
        "new ñame": LINES,
        "src/茶.bin": b"\0\2",
        "long": before["long"].replace(b"line 2\n", b"two\n"),
        "\x1b[2Jrun": b"x",
    }
    assert (top / "staged").stat().st_mode & 0o100
    assert apply().output == "Nothing new to apply.\n"

    # The person rewrites a line that came from the agent, and the agent goes on in the same file.
    mine = before["long"].replace(b"line 2\n", b"mine\n")
    write(top, {"long": mine.replace(b"end", b"clash")})
    member.message(session["id"], "More.")
    member.wait(session["id"])
    clashing = contents(top)
    refused = apply()
    assert (refused.exit_code, contents(top)) == (1, clashing)
    assert "Nothing was changed" in refused.stderr
    write(top, {"long": mine})
    assert apply().output == "Applied changes to 1 file.\n  modified long\n"
    assert contents(top) == clashing | {"long": mine.replace(b"end", b"END")}
    assert contents(top / ".git", without="retinue") == repository


def test_an_upload_is_refused_clearly(member, api, tmp_path, monkeypatch):
    top = committed(tmp_path / "shop", {"a": b"a"})
    write(top, {"data.csv": b"0" * 2000})
    assert store_module.MAX_BUNDLE_BYTES == UPLOAD_BYTES

    with pytest.raises(ClientError, match="not in a git checkout"):
        start_here(tmp_path)
    for limit, message in (("MAX_UNTRACKED_BYTES", "largest is data.csv"), ("MAX_BUNDLE_BYTES", "the limit is")):
        with monkeypatch.context() as patch:
            patch.setattr(store_module, limit, 100)
            with pytest.raises(ClientError, match=message):
                start_here(top)
    monkeypatch.setenv("RETINUE_API_KEY", api.headers["Authorization"].removeprefix("Bearer "))
    with pytest.raises(ClientError, match="team key cannot start a private session"):
        start_here(top)
    # More than other requests may be, so the refusal is about its content.
    assert "not a git bundle" in api.post("/sessions/upload", files={"bundle": b"0" * (9 << 20)}).text
    assert list((top / ".git/retinue").iterdir()) == []
    assert member.get("/sessions").json()["results"] == []


@pytest.mark.parametrize(
    "patch",
    [
        new_file(".git/hooks/post-checkout"),
        new_file(".GIT/hooks/post-checkout"),
        new_file("src/.git/config"),
        new_file("../outside/file"),
        new_file("src/../../outside/file"),
        new_file("out/file"),
        new_file("ignored-link/file"),
        new_file("link", "../outside", "120000") + new_file("link/file"),
        new_file("link", ".git", "120000") + new_file("link/planted"),
        new_file(".env"),
        new_file("build"),
        new_file("z/new") + new_file(".env/file"),
        b"not a patch",
    ],
    ids=range(13),
)
def test_a_patch_that_cannot_be_applied_changes_nothing(tmp_path, patch):
    top = committed(tmp_path / "shop", {"a": b"old\n", ".gitignore": b".env\nbuild\nignored-link\n"})
    write(tmp_path, {"outside/kept": b"kept", "shop/.env": b"secret", "shop/build/out": b"built"})
    for link in ("out", "ignored-link"):
        (top / link).symlink_to("../outside")
    before = contents(tmp_path, without="shop/.git/retinue")
    harmless = changed_file("a", "old", "new") if patch.startswith(b"diff") else b""

    with pytest.raises(ClientError, match="Nothing was changed"):
        apply_patch(store_in(top), harmless + patch, everything=False)

    assert contents(tmp_path, without="shop/.git/retinue") == before
    assert not (top / "z").exists()


def test_a_git_folder_under_another_name_is_guarded_too(tmp_path):
    git(tmp_path, "init", "--separate-git-dir", tmp_path / "meta")
    write(tmp_path, {".gitignore": b"meta\n"})

    with pytest.raises(ClientError, match="git's own folder"):
        apply_patch(store_in(tmp_path), new_file("meta/hooks/post-checkout"), everything=False)


def test_a_session_from_elsewhere_applies_in_steps_in_a_linked_worktree(tmp_path):
    main = committed(tmp_path / "main", {"a": b"old\n", ".gitattributes": b"* text=auto\n"})
    git(main, "config", "core.autocrlf", "true")
    git(main, "worktree", "add", top := tmp_path / "linked")
    patch = changed_file("a", "old", "new")

    assert apply_patch(store_in(top), patch, everything=False) == {"a": "modified"}
    assert apply_patch(store_in(top), patch + new_file("b"), everything=False) == {"b": "added"}
    assert (top / "a").read_bytes() == b"new\r\n"
    assert apply_patch(store_in(top), patch, everything=False) == {"b": "deleted"}
    git(top, "restore", "a")
    assert apply_patch(store_in(top), patch, everything=False) == {}
    assert apply_patch(store_in(top), patch, everything=True) == {"a": "modified"}
