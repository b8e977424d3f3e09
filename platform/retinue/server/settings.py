"""Django's settings. The embedded default and a scaled-out deployment differ only here."""

import ipaddress
import os
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
import environ
from django.core.exceptions import ImproperlyConfigured
from django.utils.csp import CSP

from retinue.core.keys import ensure_key_file
from retinue.server import environment as env
from retinue.server.accounts import *  # noqa: F403
from retinue.server.accounts import RETINUE_OIDC

django_stubs_ext.monkeypatch()

RETINUE_ENVIRONMENT = dict(os.environ)
RETINUE_DATA_DIR = env.data_dir()
RETINUE_EMBEDDED = not env.text("DATABASE_URL")

# Keys

SECRET_KEY = env.text("RETINUE_SECRET_KEY") and env.parsed("RETINUE_SECRET_KEY", env.secret)
RETINUE_MASTER_KEYS = env.listed("RETINUE_MASTER_KEYS", env.secret)
RETINUE_MASTER_KEYS_FILE = RETINUE_DATA_DIR / "master-keys"
if RETINUE_EMBEDDED:
    SECRET_KEY = SECRET_KEY or ensure_key_file(RETINUE_DATA_DIR / "secret-key").read_text().strip()
    if not RETINUE_MASTER_KEYS:
        ensure_key_file(RETINUE_MASTER_KEYS_FILE)
elif not (SECRET_KEY and RETINUE_MASTER_KEYS):
    raise ImproperlyConfigured(
        "With DATABASE_URL, set RETINUE_SECRET_KEY and RETINUE_MASTER_KEYS, the same for every process. "
        "Make each with `openssl rand -base64 48`."
    )

# Addresses

_address_file = RETINUE_DATA_DIR / env.ADDRESS_FILE
_address = urlsplit(
    env.address("RETINUE_PUBLIC_URL", _address_file.read_text() if _address_file.exists() else "http://127.0.0.1:8000")
)
if _address.path:
    raise ImproperlyConfigured("RETINUE_PUBLIC_URL cannot have a path. Give Retinue a host name of its own.")
if _address.hostname in ("0.0.0.0", "::"):
    ALLOWED_HOSTS = ["*"]
    RETINUE_PUBLIC_URL = f"http://localhost:{_address.port}"
else:
    ALLOWED_HOSTS = [_address.netloc.removesuffix(f":{_address.port}").lower(), "localhost", "127.0.0.1", "[::1]"]
    RETINUE_PUBLIC_URL = _address.geturl()
CSRF_TRUSTED_ORIGINS = [RETINUE_PUBLIC_URL]
RETINUE_ALLOWED_NETWORKS = env.listed("RETINUE_ALLOWED_NETWORKS", lambda item: ipaddress.ip_network(item, strict=False))
RETINUE_PROXY_RESOLVES = env.text("RETINUE_PROXY_RESOLVES").lower() in ("1", "true", "yes")
RETINUE_GITHUB_URL = env.address("RETINUE_GITHUB_URL", "https://github.com")
# A token for GitHub Enterprise must never be sent to the public API.
_github_api = "https://api.github.com" if RETINUE_GITHUB_URL == "https://github.com" else f"{RETINUE_GITHUB_URL}/api/v3"
RETINUE_GITHUB_API_URL = env.address("RETINUE_GITHUB_API_URL", _github_api)

if _address.scheme == "https":
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

# Limits

RETINUE_TEAM_CONCURRENCY = env.count("RETINUE_TEAM_CONCURRENCY", 64)
RETINUE_CONCURRENCY = env.count("RETINUE_CONCURRENCY", 2 * RETINUE_TEAM_CONCURRENCY)
RETINUE_MAX_TURNS = env.count("RETINUE_MAX_TURNS", 2000)
RETINUE_MAX_MINUTES = env.count("RETINUE_MAX_MINUTES", 8 * 60)
RETINUE_LEASE_SECONDS = 10
RETINUE_KEY_RATE = env.count("RETINUE_KEY_RATE", 6000)
RETINUE_REPOSITORY_MB = env.count("RETINUE_REPOSITORY_MB", 4096)
RETINUE_WORKSPACE_DAYS = env.count("RETINUE_WORKSPACE_DAYS", 7)
RETINUE_TOOLCHAINS = env.listed("RETINUE_TOOLCHAINS", Path)
RETINUE_SANDBOX_LIMITS = {
    limit: env.count(name, 0)
    for limit in ("memory_mb", "disk_mb", "processes", "min_free_disk_mb")
    if env.text(name := f"RETINUE_SANDBOX_{limit.upper()}")
}
DATA_UPLOAD_MAX_MEMORY_SIZE = 8 * 1024 * 1024

# What each worker's timer calls, and every how many seconds.
RETINUE_HOUSEKEEPING: dict[str, float] = {
    "teams.files.files_collect": 3600,
    "teams.links.links_collect": 3600,
    "runners.sessions.erasing.erase_deleted_teams": 2,
    "runners.sessions.erasing.erase_expired_sessions": 3600,
    "runners.sessions.erasing.remove_folders_of_erased_teams": 60,
    "teams.devices.devices_collect": 3600,
    "agents.providers.logins.attempts.poll_due_logins": 1,
    "agents.providers.services.relist_platform_if_due": 1,
    "agents.usage.budgets.renew_holds": 15,
    "agents.usage.tallies.fold_all": 60,
    "runners.sessions.snapshot.collect_unused": 3600,
    "runners.checkpoints.mirrors.remove_unused": 3600,
    "skills.sets.collect_unused": 3600,
    "subagents.sets.collect_unused": 3600,
    "runners.extensions.skills.folders.remove_unused": 3600,
    "runners.extensions.memory.distilling.distil_due": 60,
}

# Storage and queues

if RETINUE_EMBEDDED:
    _database: dict[str, Any] = {
        "ENGINE": "retinue.server.sqlite",
        "NAME": RETINUE_DATA_DIR / env.DATABASE_FILE,
        "OPTIONS": {
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
        },
    }
else:
    if urlsplit(env.text("DATABASE_URL")).scheme not in ("postgres", "postgresql"):
        raise ImproperlyConfigured("DATABASE_URL must start with postgres://. Leave it unset to use SQLite.")
    _database = environ.Env.db_url_config(env.text("DATABASE_URL"))
    _database["ENGINE"] = "retinue.server.postgresql"
    _database.setdefault("OPTIONS", {})["pool"] = {
        "min_size": 1,
        "max_size": env.count("RETINUE_DATABASE_POOL", 8),
        # Left alone, the pool doubles its pause after each try, and is back up to minutes after the database.
        "reconnect_timeout": 1,
        "reconnect_failed": lambda pool: pool.check(),
    }
DATABASES = {"default": _database}

REDIS_URL = env.text("REDIS_URL")
CACHES: dict[str, dict[str, Any]]
if REDIS_URL:
    if urlsplit(REDIS_URL).scheme not in ("redis", "rediss"):
        raise ImproperlyConfigured("REDIS_URL must start with redis:// or rediss://.")
    CELERY_BROKER_URL = REDIS_URL
    CELERY_WORKER_DISABLE_PREFETCH = True
    CACHES = {"default": {"BACKEND": "django.core.cache.backends.redis.RedisCache", "LOCATION": REDIS_URL}}
    CHANNEL_LAYERS = {
        "default": {"BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer", "CONFIG": {"hosts": [REDIS_URL]}}
    }
else:
    CELERY_BROKER_URL = "memory://localhost"
    CELERY_BROKER_TRANSPORT = "retinue.server.broker:Transport"
    CELERY_WORKER_PREFETCH_MULTIPLIER = 0
    CACHES = {
        "default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "OPTIONS": {"MAX_ENTRIES": 100_000}}
    }
    CHANNEL_LAYERS = {"default": {"BACKEND": "channels.layers.InMemoryChannelLayer", "CONFIG": {"capacity": 1000}}}
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_BROKER_CONNECTION_MAX_RETRIES = None

# Django

INSTALLED_APPS = [
    "teams",
    "agents",
    "skills",
    "subagents",
    "runners",
    "runners.extensions.memory",
    "runners.extensions.tasks",
    "runners.extensions.web_access",
    "frontend",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    # Its tables are always there, so that turning OIDC on needs no migration.
    "allauth.socialaccount",
    *(["allauth.socialaccount.providers.openid_connect"] if RETINUE_OIDC else []),
    "django_htmx",
    "rest_framework",
    "drf_spectacular",
    "drf_standardized_errors",
]
MIDDLEWARE = [
    "retinue.server.health.health_middleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.middleware.csp.ContentSecurityPolicyMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "allauth.account.middleware.AccountMiddleware",
]
ROOT_URLCONF = "retinue.server.urls"
AUTH_USER_MODEL = "teams.User"
USE_I18N = False
TIME_ZONE = "UTC"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "frontend.context.shell",
            ]
        },
    }
]
FORM_RENDERER = "frontend.forms.Renderer"

# Static files are served from the installed apps, so that an installation needs no build step.
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

SECURE_CSP = {
    "default-src": [CSP.SELF],
    "img-src": [CSP.SELF, "data:"],
    "base-uri": [CSP.NONE],
    "object-src": [CSP.NONE],
    "form-action": [CSP.SELF],
    "frame-ancestors": [CSP.NONE],
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_PARSER_CLASSES": ["rest_framework.parsers.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "drf_standardized_errors.handler.exception_handler",
    "URL_FORMAT_OVERRIDE": None,
}
DRF_STANDARDIZED_ERRORS = {"EXCEPTION_HANDLER_CLASS": "teams.api.errors.ExceptionHandler"}
SPECTACULAR_SETTINGS = {
    "TITLE": "Retinue API",
    "VERSION": "1",
    "SERVE_INCLUDE_SCHEMA": False,
    "CAMELIZE_NAMES": True,
    "SCHEMA_PATH_PREFIX": r"/api/v1/teams/[^/]+",
    "POSTPROCESSING_HOOKS": ["teams.api.error_schema.add_errors"],
}

RETINUE_METRICS_TOKEN = env.text("RETINUE_METRICS_TOKEN") and env.parsed("RETINUE_METRICS_TOKEN", env.secret)
if RETINUE_METRICS_TOKEN:
    MIDDLEWARE.insert(1, "retinue.server.metrics.MetricsMiddleware")

_log_formats = {
    "text": {"format": "%(asctime)s %(levelname)s %(name)s %(subject)s%(message)s"},
    "json": {"()": "retinue.server.logs.JsonLines"},
}
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"line": _log_formats[env.parsed("RETINUE_LOG_FORMAT", env.log_format, "text")]},
    "filters": {"tokens": {"()": "teams.tokens.HideLinkTokens"}, "subject": {"()": "retinue.core.logs.NameSubject"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "line", "filters": ["tokens", "subject"]}},
    "root": {"handlers": ["console"], "level": env.parsed("RETINUE_LOG_LEVEL", env.log_level, "WARNING")},
    "loggers": {"django": {"handlers": [], "level": "NOTSET"}},
}
