"""GitHub's device flow, through the operator's own OAuth app. Copilot takes that app's token as it is."""

from agents.providers.accounts import Secret
from agents.providers.environment import variable
from agents.providers.logins import oauth
from agents.providers.logins.oauth import OAuthError, Pending, Refused, Started

_ENDINGS = {
    "access_denied": "The sign-in was declined on GitHub.",
    "expired_token": oauth.EXPIRED,
    "token_expired": oauth.EXPIRED,
    "device_flow_disabled": "The operator must switch on device flow in the GitHub OAuth app.",
    "incorrect_client_credentials": "GitHub does not know RETINUE_COPILOT_CLIENT_ID. The operator must correct it.",
}


async def start() -> Started:
    try:
        answer = await oauth.post(_url("device/code"), data={"client_id": _client_id(), "scope": "read:user"})
    except OAuthError as error:
        raise _judged(error) from None
    return Started.model_validate(answer)


async def poll(device_code: str, user_code: str) -> Secret | Pending:
    try:
        return await _tokens(grant_type="urn:ietf:params:oauth:grant-type:device_code", device_code=device_code)
    except OAuthError as error:
        if error.code == "authorization_pending":
            return Pending()
        if error.code == "slow_down":
            return Pending(slow_down=True, interval=int(error.body.get("interval") or 0))
        raise _judged(error) from None


async def refresh(secret: Secret) -> Secret:
    try:
        return await _tokens(grant_type="refresh_token", refresh_token=secret.refresh_token)
    except OAuthError as error:
        if error.status == 401 or error.code in ("bad_refresh_token", "invalid_grant"):
            raise Refused(str(error)) from None
        raise


async def _tokens(**grant: str) -> Secret:
    tokens = await oauth.request_tokens(_url("oauth/access_token"), client_id=_client_id(), **grant)
    return oauth.secret_from(tokens, refresh_token=grant.get("refresh_token", ""))


def _judged(error: OAuthError) -> Exception:
    return error if error.transient else Refused(_ENDINGS.get(error.code, f"GitHub refused the sign-in: {error}."))


def _url(path: str) -> str:
    return f"{variable('RETINUE_COPILOT_LOGIN_URL').rstrip('/') or 'https://github.com'}/login/{path}"


def _client_id() -> str:
    return variable("RETINUE_COPILOT_CLIENT_ID")
