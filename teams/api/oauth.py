"""The two endpoints that `retinue login` calls. They take forms and answer as RFC 8628 says."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from teams import devices
from teams.rates import within_rate


@csrf_exempt
@require_POST
@never_cache
def device_authorization(request: HttpRequest) -> HttpResponse:
    if not within_rate(f"device-start:{request.META.get('REMOTE_ADDR')}", devices.CODES_PER_MINUTE):
        body = {"error": "slow_down", "error_description": "Too many logins came from this address. Wait a minute."}
        return JsonResponse(body, status=429, headers={"Retry-After": "60"})
    server = devices.Server()
    server.offer_codes(name=request.POST.get("name", ""), team=request.POST.get("team", ""))
    return server.create_endpoint_response("device_authorization", request)


@csrf_exempt
@require_POST
def token(request: HttpRequest) -> HttpResponse:
    return devices.Server().create_token_response(request)
