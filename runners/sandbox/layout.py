"""What a sandbox contains."""

import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from runners.sandbox.executor import PROXY_PORT
from runners.sandbox.values import Mount, SandboxError

WORKSPACE = "/project"
HOME = "/home/agent"
# The server's interpreter, bare. A script that needs the server's packages adds PACKAGES to `sys.path`.
PYTHON = (os.path.realpath(vars(sys)["_base_executable"]), "-I", "-S")
PACKAGES = "/opt/retinue/packages"
# The folders inside a sandbox's own folder, and where commands see them.
WRITABLE = {"workspace": WORKSPACE, "home": HOME, "tmp": "/tmp"}
USER_ID = 1000

SYSTEM_FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
# The rest of /etc stays out, since it may hold the host's secrets.
_SYSTEM_SETTINGS = (
    *("alternatives", "ld.so.cache", "ssl/certs", "ssl/openssl.cnf", "pki/ca-trust", "pki/tls/certs"),
    *("fonts", "java-*", "maven/m2.conf", "protocols", "services", "mime.types", "os-release"),
)
_BUNDLE = "/etc/ssl/operator-bundle.pem"
_BUNDLE_VARIABLES = (
    *("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT"),
    *("GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "CARGO_HTTP_CAINFO"),
)
_PROXY_VARIABLES = {
    **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), f"http://127.0.0.1:{PROXY_PORT}"),
    **dict.fromkeys(("NO_PROXY", "no_proxy"), "localhost,127.0.0.1,::1,0.0.0.0,sandbox"),
}
_GENERATED_FILES = {
    "/etc/passwd": f"agent:x:{USER_ID}:{USER_ID}::{HOME}:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n",
    "/etc/group": f"agent:x:{USER_ID}:\nnogroup:x:65534:\n",
    "/etc/hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
    "/etc/gitconfig": "[user]\nname = Retinue\nemail = agent@retinue.invalid\n[init]\ndefaultBranch = main\n",
}


@dataclass(frozen=True)
class Layout:
    folder: Path  # holds the WRITABLE folders
    toolchains: Sequence[Path] = ()
    mounts: Sequence[Mount] = ()
    hidden: Sequence[Path] = ()  # no mount may contain these
    off_limits: Path | None = None  # nor lie inside this
    variables: Mapping[str, str] = field(default_factory=dict)  # for every command

    def read_only(self) -> list[Mount]:
        """The mounts besides the system's. Toolchains keep their paths, which their programs often have built in."""
        return [*server_mounts(), *(Mount(path, str(path)) for path in self.toolchains), *self.mounts]

    def environment(self) -> dict[str, str]:
        tools = [str(path / "bin" if (path / "bin").is_dir() else path) for path in self.toolchains]
        return {
            "PATH": ":".join([f"{HOME}/.local/bin", *tools, "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"]),
            "HOME": HOME,
            "USER": "agent",
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            # Nobody is at the keyboard.
            "TERM": "dumb",
            "NO_COLOR": "1",
            "PAGER": "cat",
            "GIT_EDITOR": "true",
            "GIT_TERMINAL_PROMPT": "0",
            **self.variables,
            **_PROXY_VARIABLES,
            **dict.fromkeys(_BUNDLE_VARIABLES if _BUNDLE in generated_files() else (), _BUNDLE),
        }


def generated_files() -> dict[str, str]:
    bundle = os.environ.get("SSL_CERT_FILE") or os.environ.get("REQUESTS_CA_BUNDLE")
    return _GENERATED_FILES | {_BUNDLE: _certificates(bundle)} if bundle else _GENERATED_FILES


@cache
def _certificates(bundle: str) -> str:
    """Only the certificates, since such a file may hold a private key too."""
    text = Path(bundle).read_text("latin-1")
    return "\n".join(re.findall(r"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----", text)) + "\n"


@cache
def system_settings() -> list[Path]:
    return [path for pattern in _SYSTEM_SETTINGS for path in Path("/etc").glob(pattern) if path.exists()]


@cache
def server_mounts() -> list[Mount]:
    prefix = Path(sys.base_prefix).resolve()
    # Not the whole prefix, which may be a folder as full as ~/.local.
    parts = [] if prefix.is_relative_to("/usr") else [Path(PYTHON[0]), prefix / "lib", prefix / "lib64"]
    mounts = [*(Mount(path, str(path)) for path in parts), Mount(Path(sysconfig.get_path("purelib")), PACKAGES)]
    return [mount for mount in mounts if mount.source.exists()]


def refuse_exposure(layout: Layout) -> None:
    private = [path.resolve() for path in layout.hidden]
    for source in (*map(Path, SYSTEM_FOLDERS), *(mount.source for mount in layout.read_only())):
        real = source.resolve()
        for path in private:
            if path.is_relative_to(real):
                raise SandboxError(f"Sandboxes would see {path}, because it is inside {source}. Move one of them.")
    for mount in layout.mounts:
        if layout.off_limits and mount.source.resolve().is_relative_to(layout.off_limits):
            raise SandboxError(f"{mount.source} cannot be mounted, because it lies among the workspaces.")


def refuse_env_files(sources: Iterable[Path]) -> None:
    for source in sources:
        found = [source] if source.resolve().name == ".env" else source.rglob(".env")
        if secret := next(filter(Path.is_file, found), None):
            raise SandboxError(f"Sandboxes would see {secret}, which may hold secrets. Move it out of {source}.")
