import warnings
from typing import Any, cast

from channels.auth import AuthMiddlewareStack
from channels.routing import ProtocolTypeRouter, URLRouter
from django.conf import settings
from django.core.handlers.asgi import ASGIHandler
from django.http import HttpRequest, HttpResponseBase, JsonResponse

from frontend.routing import websocket_urlpatterns
from retinue.core.database import in_thread

# Static files are small, and are read whole.
warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")
warnings.filterwarnings("ignore", "No directory at")


class BodyTooLarge(Exception):
    pass


class PooledHandler(ASGIHandler):
    """Runs all middleware and the view in one go on a pooled thread.

    Django's own handler starts a thread, and so a database connection, for every request.
    """

    def __init__(self) -> None:
        self.load_middleware(is_async=False)

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        received = 0

        async def receive_within_limit() -> Any:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
                raise BodyTooLarge
            return message

        try:
            await self.handle(scope, receive_within_limit, send)
        except BodyTooLarge:
            await self.send_response(_too_large(), send)

    def create_request(self, scope: Any, body_file: Any) -> Any:
        request, error = super().create_request(scope, body_file)
        if request:
            # A chunked body declares no length, and REST framework would take it for an empty one.
            request.META["CONTENT_LENGTH"] = str(body_file.seek(0, 2))
            body_file.seek(0)
        return request, error

    async def get_response_async(self, request: HttpRequest) -> HttpResponseBase:
        return await in_thread(self.get_response, request)


def _too_large() -> JsonResponse:
    detail = f"The request is larger than {settings.DATA_UPLOAD_MAX_MEMORY_SIZE >> 20} MiB."
    error = {"code": "too_large", "detail": detail, "attr": None}
    return JsonResponse({"type": "client_error", "errors": [error]}, status=413)


application = ProtocolTypeRouter(
    {"http": PooledHandler(), "websocket": AuthMiddlewareStack(URLRouter(cast("Any", websocket_urlpatterns)))}
)
