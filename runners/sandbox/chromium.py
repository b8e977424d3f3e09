"""Finds a Chromium that sandboxes can see."""

from collections.abc import Sequence
from pathlib import Path

MISSING = (
    "No worker has Chromium. The operator can install it (sudo apt-get install chromium, or sudo dnf install "
    "chromium) and restart Retinue. On Ubuntu, whose Chromium is a snap, install Google Chrome and add "
    "/opt/google/chrome to RETINUE_TOOLCHAINS."
)
# The programs themselves. The launchers on PATH need files in /etc, or snapd.
_PACKAGED = ("/usr/lib/chromium/chromium", "/usr/lib64/chromium-browser/chromium-browser")


def find_chromium(toolchains: Sequence[Path]) -> Path | None:
    added = [folder / name for folder in toolchains for name in ("chrome", "chrome-headless-shell")]
    return next((path for path in (*added, *map(Path, _PACKAGED)) if path.is_file()), None)
