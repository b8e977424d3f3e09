"""Which server and team a command talks to, and with what: the environment, or a saved login."""

import json
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path

import httpx2

from retinue.client.errors import ClientError


@dataclass(frozen=True)
class Login:
    url: str
    team: str
    token: str = field(repr=False)
    email: str = ""  # empty if the token came from the environment

    @property
    def is_personal(self) -> bool:
        return self.token.startswith("rtn_user_")

    @property
    def place(self) -> str:
        return f"{self.url}/t/{self.team}"


@dataclass
class Saved:
    logins: list[Login]  # the latest first
    latest_sessions: dict[str, dict[str, str]]  # by a login's place, then by folder


def variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def server_address(text: str) -> str:
    """The server's origin, from its name or from any address of its dashboard or API."""
    text = text.strip()
    if "://" not in text:
        text = f"http://{text}" if re.match(r"(localhost|127\.0\.0\.1|\[::1\])(:|/|$)", text) else f"https://{text}"
    problem = ClientError(f"{text} is not a server's address. Write it as in https://retinue.example.com.")
    try:
        url = httpx2.URL(text)
    except httpx2.InvalidURL:
        raise problem from None
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        raise problem
    return f"{url.scheme}://{url.netloc.decode()}"


def current_login() -> Login:
    """RETINUE_API_KEY if it is set; else the latest saved login that fits RETINUE_URL and RETINUE_TEAM."""
    key = variable("RETINUE_API_KEY")
    if not key:
        return saved_login()
    url, team = variable("RETINUE_URL"), variable("RETINUE_TEAM").lower()
    if not (url and team):
        raise ClientError("RETINUE_API_KEY is set, so set RETINUE_URL and RETINUE_TEAM too.")
    if not re.fullmatch(r"[!-~]+", key):
        raise ClientError("RETINUE_API_KEY holds a character that no key has. Copy the key again.")
    if not re.fullmatch(r"[a-z0-9_-]+", team):
        raise ClientError("RETINUE_TEAM must be the team's slug, which follows /t/ in the dashboard's address.")
    return Login(url=server_address(url), team=team, token=key)


def saved_login() -> Login:
    url = variable("RETINUE_URL") and server_address(variable("RETINUE_URL"))
    team = variable("RETINUE_TEAM").lower()
    for login in read_saved().logins:
        if url in ("", login.url) and team in ("", login.team):
            return login
    where = (f" to the team {team}" if team else "") + (f" at {url}" if url else "")
    raise ClientError(f"You are not signed in{where}. Run `retinue login`, or set RETINUE_API_KEY.")


def saved_path() -> Path:
    import platformdirs  # here, as filelock: most commands need neither, and both are slow to import

    return platformdirs.user_config_path("retinue") / "logins.json"


def read_saved() -> Saved:
    try:
        saved = json.loads(saved_path().read_bytes())
        return Saved(
            [Login(**_texts(each)) for each in saved.get("logins", [])],
            {place: _texts(by_folder) for place, by_folder in saved.get("latest_sessions", {}).items()},
        )
    except FileNotFoundError:
        return Saved([], {})
    except ValueError, TypeError, AttributeError:
        raise ClientError(f"{saved_path()} is damaged. Delete it, and run `retinue login`.") from None


def _texts(values: dict[str, str]) -> dict[str, str]:
    if not all(isinstance(value, str) for value in values.values()):
        raise TypeError
    return values


@contextmanager
def changing_saved() -> Iterator[Saved]:
    from filelock import FileLock

    path = saved_path()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        saved = read_saved()
        yield saved
        # A temporary file is readable only by this user from its first byte.
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
            draft.write(json.dumps(asdict(saved), indent=2).encode())
        Path(draft.name).replace(path)
