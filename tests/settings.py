"""The product's settings on a throwaway data folder. TEST_DATABASE_URL and TEST_REDIS_URL select real servers."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

# The developer's own installation and provider keys must never reach a test.
for name in list(os.environ):
    if name.startswith("RETINUE_") or name.endswith(("_API_KEY", "_BASE_URL")) or name in ("DATABASE_URL", "REDIS_URL"):
        del os.environ[name]

_folder = Path(tempfile.mkdtemp(prefix="retinue-test-"))
atexit.register(shutil.rmtree, _folder, ignore_errors=True)
os.environ["RETINUE_DATA_DIR"] = str(_folder)
# Nor may a test reach the real GitHub: those that need one start their own.
os.environ["RETINUE_GITHUB_URL"] = os.environ["RETINUE_GITHUB_API_URL"] = "http://github.invalid"

if _database_url := os.environ.get("TEST_DATABASE_URL"):
    # Each pytest-xdist worker takes two Redis databases: one for itself, one for the servers that it starts.
    _worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    os.environ |= {
        "DATABASE_URL": _database_url,
        "REDIS_URL": f"{os.environ['TEST_REDIS_URL']}/{2 * _worker}",
        "RETINUE_SECRET_KEY": "only-for-tests-" + "0123456789" * 4,
        "RETINUE_MASTER_KEYS": "only-for-tests-" + "9876543210" * 4,
    }

from retinue.server.settings import *  # noqa: E402, F403
from retinue.server.settings import DATABASES  # noqa: E402

# A file, not memory: workers and servers reach the database from their own threads.
DATABASES["default"]["TEST"] = {"NAME": f"test_{os.getpid()}" if _database_url else str(_folder / "test.sqlite3")}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Or each test client would list every static file when it is made.
WHITENOISE_AUTOREFRESH = True
