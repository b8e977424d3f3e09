"""A stand-in for GitHub's REST API, over a GitHost's repositories. It refuses what GitHub documents as refused."""

import json
import re
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

_PULLS = re.compile(r"/repos/([^/]+/[^/]+)/pulls(?:/(\d+))?")


class Refused(Exception):
    def __init__(self, status, message, detail=None):
        self.status = status
        self.body = {"message": message, **({"errors": [{"message": detail}]} if detail else {})}


def invalid(detail):
    return Refused(422, "Validation Failed", detail)


class GitHubApi:
    """Use it as a context manager."""

    def __init__(self, host):
        self.host = host
        self.logins = {}  # token: whose it is
        self.pulls = []
        self.lose_next_reply = False  # the pull request is made, and its maker never hears
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.api = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, method, path, query, headers, body):
        if not headers["User-Agent"]:
            raise Refused(403, "A User-Agent header is required.")
        if headers["X-GitHub-Api-Version"] not in (None, "2022-11-28"):
            raise Refused(400, "Unsupported version")
        token = (headers["Authorization"] or "").removeprefix("Bearer ")
        if token not in self.logins:
            raise Refused(401, "Bad credentials")
        if (method, path) == ("GET", "/user"):
            return 200, {"login": self.logins[token]}
        route = _PULLS.fullmatch(path)
        if not route or self.host.tokens.get(route[1]) != token:
            raise Refused(404, "Not Found")
        with self._lock:
            match method, route[2]:
                case "GET", None:
                    return 200, self._list(route[1], **query)
                case "POST", None:
                    return 201, self._open(route[1], json.loads(body))
                case "PATCH", str(number):
                    return 200, self._edit(self.pulls[int(number) - 1], json.loads(body))
        raise Refused(404, "Not Found")

    def _list(self, repository, head, state="open"):
        assert ":" in head, "GitHub ignores a head without its owner."
        found = [each for each in self.pulls if (each["repository"], each["head"]["label"]) == (repository, head)]
        for pull in found:
            if pull["state"] == "open":
                pull["head"]["sha"] = self._tip(repository, pull["head"]["ref"])
        return [each for each in reversed(found) if state in ("all", each["state"])]

    def _open(self, repository, fields):
        _check(fields, required={"title", "head", "base"}, optional={"body", "draft"})
        head, base = self._tip(repository, fields["head"]), self._tip(repository, fields["base"])
        label = f"{repository.partition('/')[0]}:{fields['head']}"
        if self._list(repository, label):
            raise invalid(f"A pull request already exists for {label}.")
        if not self.host.git(repository, "rev-list", f"{base}..{head}"):
            raise invalid(f"No commits between {fields['base']} and {fields['head']}")
        number = len(self.pulls) + 1
        self.pulls.append(
            {
                **fields,
                "repository": repository,
                "number": number,
                "state": "open",
                "html_url": f"{self.host.url}/{repository}/pull/{number}",
                "head": {"ref": fields["head"], "label": label, "sha": head},
                "base": {"ref": fields["base"]},
            }
        )
        if self.lose_next_reply:
            self.lose_next_reply = False
            raise Refused(502, "Bad Gateway")
        return self.pulls[-1]

    def _edit(self, pull, fields):
        _check(fields, required=set(), optional={"title", "body"})
        pull.update(fields)
        return pull

    def _tip(self, repository, branch):
        try:
            return self.host.git(repository, "rev-parse", "--verify", f"refs/heads/{branch}")
        except subprocess.CalledProcessError:
            raise invalid(f"{branch} is not a branch.") from None


def _check(fields, *, required, optional):
    if not required <= fields.keys() <= required | optional:
        raise invalid(f"Wrong fields: {sorted(fields)}")
    if not 0 < len(fields.get("title", "unchanged").strip()) <= 256 or len(fields.get("body", "")) > 65_536:
        raise invalid("The title or body has a wrong length.")


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path, _, query = self.path.partition("?")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            status, reply = self.server.api.answer(self.command, path, dict(parse_qsl(query)), self.headers, body)
        except Refused as refused:
            status, reply = refused.status, refused.body
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_POST = do_PATCH = do_GET

    def log_message(self, *arguments):
        pass
