"""A stand-in for GitHub's git service: a real `git http-backend` behind a loopback HTTP server."""

import base64
import os
import shutil
import subprocess
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

GIT_ENVIRONMENT = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull}
for _role in ("AUTHOR", "COMMITTER"):
    GIT_ENVIRONMENT |= {f"GIT_{_role}_NAME": "Owner", f"GIT_{_role}_EMAIL": "owner@example.com"}


@dataclass(frozen=True)
class Executable:
    content: str | bytes


@dataclass(frozen=True)
class Link:
    content: str


class Submodule:
    pass


class GitHost:
    """Serves `{url}/{owner}/{name}.git` from `root`. Use it as a context manager."""

    def __init__(self, root):
        self.root = Path(root)
        self.requests = []  # (method, path)
        self.received = 0  # bytes of request bodies
        self.tokens = {}  # repository: the token that it needs. Pushing needs one.
        self.revoked = set()  # tokens that are turned away everywhere
        self.statuses = {}  # repository: the HTTP status that answers every request for it
        self.hanging = set()  # repositories whose requests get no answer
        self.allow_filter = True
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.host = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def folder(self, repository):
        return self.root / f"{repository}.git"

    def git(self, repository, *arguments, stdin=b""):
        command = ["git", "--git-dir", self.folder(repository), *arguments]
        done = subprocess.run(command, input=stdin, env=GIT_ENVIRONMENT, capture_output=True, check=True)
        return done.stdout.decode().strip()

    def create(self, repository):
        self.folder(repository).mkdir(parents=True)
        self.git(repository, "init", "--bare", "--template=", "--initial-branch=main")

    def delete(self, repository):
        shutil.rmtree(self.folder(repository))

    def commit(self, repository, files, *, branch="main", force=False):
        """Change files, and return the commit. A value is text, bytes, one of the classes above, or None to delete.

        With `force`, the commit replaces the branch's history and files.
        """
        if not self.folder(repository).exists():
            self.create(repository)
        script = [f"commit refs/heads/{branch}\ncommitter Owner <owner@example.com> now\ndata 6\nChange\n".encode()]
        if not force and (self.folder(repository) / "refs/heads" / branch).exists():
            script.append(f"from refs/heads/{branch}^0\n".encode())
        script += [_change(path, file) for path, file in files.items()]
        self.git(repository, "fast-import", "--quiet", "--force", "--date-format=now", stdin=b"".join(script))
        return (self.folder(repository) / "refs/heads" / branch).read_text().strip()


def _change(path, file):
    quoted = b'"' + b"".join(b"\\%03o" % byte for byte in os.fsencode(path)) + b'"'
    if file is None:
        return b"D %s\n" % quoted
    if isinstance(file, Submodule):
        return b"M 160000 %s %s\n" % (b"1" * 40, quoted)
    mode = {Executable: b"100755", Link: b"120000"}.get(type(file), b"100644")
    content = getattr(file, "content", file)
    data = content.encode() if isinstance(content, str) else content
    return b"M %s inline %s\ndata %d\n%s\n" % (mode, quoted, len(data), data)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        host = self.server.host
        path, _, query = self.path.partition("?")
        repository = path.lstrip("/").rpartition(".git/")[0]
        host.requests.append((self.command, path))
        body = self._body()
        host.received += len(body)
        if repository in host.hanging:
            host.closing.wait()
        elif status := host.statuses.get(repository) or self._refusal(host, repository):
            self.send_response(status)
            self.send_header("WWW-Authenticate", 'Basic realm="GitHub"')
            self.send_header("Location", f"{host.url}/moved{self.path}")
            self.end_headers()
        else:
            self._run_backend(host, repository, path, query, body)

    do_POST = do_GET

    def _refusal(self, host, repository):
        """As on GitHub, a private repository cannot be told from a missing one."""
        given = self.headers.get("Authorization", "").removeprefix("Basic ")
        token = base64.b64decode(given).decode().partition(":")[2]
        if token in host.revoked:
            return 401
        if host.folder(repository).exists() and host.tokens.get(repository, token) == token:
            return None
        return 404 if given else 401

    def _body(self):
        if self.headers.get("Transfer-Encoding") != "chunked":
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def _run_backend(self, host, repository, path, query, body):
        environment = GIT_ENVIRONMENT | {
            "GIT_PROJECT_ROOT": str(host.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "REMOTE_USER": "owner" if repository in host.tokens else "",
        }
        options = ["-c", f"uploadpack.allowFilter={host.allow_filter}", "-c", "uploadpack.allowAnySHA1InWant=true"]
        reply = subprocess.run(["git", *options, "http-backend"], input=body, env=environment, capture_output=True)
        head, _, content = reply.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.send_response(int(headers.pop("Status", "200")[:3]))
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass
