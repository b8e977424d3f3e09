"""Measures and removes folders that a sandbox has written, without following their links."""

import logging
import os
import shutil
import subprocess
from pathlib import Path

from runners.sandbox.bubblewrap import with_full_access

logger = logging.getLogger(__name__)


def free_bytes(folder: Path) -> int:
    return shutil.disk_usage(folder).free


def used_bytes(folder: Path) -> int:
    # Files come and go during the count, so `du` may complain and still give a total.
    command = with_full_access(folder, ["du", "-sk", "/folder"])
    total = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env={}, check=False).stdout
    if not total and folder.exists():
        logger.warning("Could not measure %s, so its disk cap is not being held.", folder)
    return int(total.split()[0]) * 1024 if total else 0


def remove(folder: Path) -> None:
    """Call only once the folder's sandbox has stopped. Unlike `shutil.rmtree`, these cope with any depth and mode."""
    if os.geteuid() != 0:
        subprocess.run(["chmod", "-R", "u+rwX", "--", folder], stderr=subprocess.DEVNULL, check=False)
    if subprocess.run(["rm", "-rf", "--", folder], stderr=subprocess.DEVNULL, check=False).returncode:
        logger.warning("Could not remove all of %s.", folder)
