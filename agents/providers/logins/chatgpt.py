"""ChatGPT's device login, which is OpenAI's own design up to the last step, a standard exchange of a code."""

from datetime import UTC, datetime
from typing import Any

from authlib.common.encoding import json_loads, urlsafe_b64decode

from agents.providers.accounts import Secret
from agents.providers.environment import variable
from agents.providers.logins import oauth
from agents.providers.logins.oauth import OAuthError, Pending, Refused, Started

# The public id of OpenAI's Codex client. No other can be registered for this flow.
CLIENT_ID = "app_EMoamEEZ73f0CkXaXp7hrann"
_ACCOUNT_CLAIM = "https://api.openai.com/auth"
_DEAD_TOKEN = ("invalid_grant", "refresh_token_expired", "refresh_token_reused", "refresh_token_invalidated")


async def start() -> Started:
    try:
        answer = await oauth.post(_url("api/accounts/deviceauth/usercode"), json={"client_id": CLIENT_ID})
    except OAuthError as error:
        if error.status == 404:
            raise Refused("OpenAI does not offer device login at present.") from None
        raise
    return Started.model_validate({**answer, "verification_uri": _url("codex/device")})


async def poll(device_code: str, user_code: str) -> Secret | Pending:
    try:
        grant = await oauth.post(
            _url("api/accounts/deviceauth/token"), json={"device_auth_id": device_code, "user_code": user_code}
        )
    except OAuthError as error:
        if error.code == "slow_down":
            return Pending(slow_down=True)
        if error.status in (403, 404) or error.code == "deviceauth_authorization_pending":
            return Pending()
        raise _judged(error) from None
    try:
        secret = await _tokens(
            Secret(token=""),
            grant_type="authorization_code",
            code=grant["authorization_code"],
            code_verifier=grant["code_verifier"],
            redirect_uri=_url("deviceauth/callback"),
        )
    except OAuthError as error:
        raise _judged(error) from None
    if not secret.account_id:
        raise Refused("This OpenAI login has no ChatGPT account.")
    return secret


async def refresh(secret: Secret) -> Secret:
    try:
        return await _tokens(secret, grant_type="refresh_token", refresh_token=secret.refresh_token)
    except OAuthError as error:
        if error.status == 401 or error.code in _DEAD_TOKEN:
            raise Refused(str(error)) from None
        raise


async def _tokens(old: Secret, **grant: str) -> Secret:
    tokens = await oauth.request_tokens(_url("oauth/token"), client_id=CLIENT_ID, **grant)
    secret = oauth.secret_from(tokens, refresh_token=old.refresh_token)
    access, identity = _claims(secret.token), _claims(tokens.get("id_token") or "")
    account_ids = (claims.get(_ACCOUNT_CLAIM, {}).get("chatgpt_account_id") for claims in (access, identity))
    return Secret(
        token=secret.token,
        refresh_token=secret.refresh_token,
        expires_at=datetime.fromtimestamp(access["exp"], UTC) if "exp" in access else secret.expires_at,
        account_id=next(filter(None, account_ids), old.account_id),
    )


def _claims(jwt: str) -> dict[str, Any]:
    """Unverified, since the token came straight from its issuer and grants nothing here."""
    try:
        return dict(json_loads(urlsafe_b64decode(jwt.split(".")[1].encode())))
    except IndexError, ValueError:
        return {}


def _judged(error: OAuthError) -> Exception:
    return error if error.transient else Refused(f"OpenAI refused the sign-in: {error}.")


def _url(path: str) -> str:
    return f"{variable('RETINUE_CHATGPT_LOGIN_URL').rstrip('/') or 'https://auth.openai.com'}/{path}"
