import logging
import time
import warnings
from typing import Any, cast

from channels.auth import AuthMiddlewareStack
from channels.routing import ProtocolTypeRouter, URLRouter
from django.conf import settings
from django.core.handlers.asgi import ASGIHandler
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import Resolver404, resolve

from frontend.routing import websocket_urlpatterns
from retinue.core import logs
from retinue.core.database import in_thread
from retinue.server.errors import api_error
from runners.checkpoints import limits
from runners.sessions.attachments import MAX_MESSAGE_BYTES

logger = logging.getLogger("retinue.requests")

# Static files are small, and are read whole.
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")
warnings.filterwarnings("ignore", "No directory at")

# What these routes take in files, on top of the limit for every request. Django spools such a body to disk.
UPLOAD_BYTES = dict.fromkeys(
    ("session-list", "first-task", "session-send", "api-sessions", "api-session-messages"), MAX_MESSAGE_BYTES
) | {"api-session-upload": limits.UPLOAD_BYTES}


class BodyTooLarge(Exception):
    pass


class PooledHandler(ASGIHandler):
    """Runs all middleware and the view in one go on a pooled thread.

    Django's own handler starts a thread, and so a database connection, for every request.
    """

    def __init__(self) -> None:
        self.load_middleware(is_async=False)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        received, limit = 0, settings.DATA_UPLOAD_MAX_MEMORY_SIZE + _room_for_files(scope)

        async def receive_within_limit() -> Any:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise BodyTooLarge
            return message

        try:
            await self.handle(scope, receive_within_limit, send)
        except BodyTooLarge:
            await self.send_response(_too_large(scope, limit), send)

    def create_request(self, scope: Any, body_file: Any) -> Any:
        request, error = super().create_request(scope, body_file)
        if request:
            # A chunked body declares no length, and REST framework would take it for an empty one.
            request.META["CONTENT_LENGTH"] = str(body_file.seek(0, 2))
            body_file.seek(0)
        return request, error

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        return await in_thread(self._respond, request)

    def _respond(self, request: HttpRequest) -> HttpResponseBase:
        began = time.monotonic()
        with logs.about():
            response = self.get_response(request)
            # The route's name, since a path can hold a one-time link.
            if match := request.resolver_match:
                facts = {"method": request.method, "route": match.url_name, "status": response.status_code}
                facts["ms"] = round(1000 * (time.monotonic() - began))
                logger.info("%(method)s %(route)s: %(status)s in %(ms)s ms", facts, extra=facts)
        return response


def _room_for_files(scope: Any) -> int:
    if not dict(scope["headers"]).get(b"content-type", b"").startswith(b"multipart/form-data"):
        return 0
    try:
        return UPLOAD_BYTES.get(resolve(scope["path"]).url_name or "", 0)
    except Resolver404:
        return 0


def _too_large(scope: Any, limit: int) -> HttpResponse:
    detail = f"The request is larger than {limit >> 20} MiB."
    if not scope["path"].startswith("/api/"):
        advice = f"{detail} Go back and send less."
        return HttpResponse(advice, status=413, content_type="text/plain; charset=utf-8")
    return api_error(413, "too_large", detail)


application = ProtocolTypeRouter(
    {"http": PooledHandler(), "websocket": AuthMiddlewareStack(URLRouter(cast("Any", websocket_urlpatterns)))}
)
