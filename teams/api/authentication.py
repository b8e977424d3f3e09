from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed, NotAuthenticated
from rest_framework.request import Request

from teams import personal_tokens
from teams.keys import key_authenticate
from teams.models import ApiKey, PersonalToken


class BearerAuthentication(BaseAuthentication):
    """Sets `request.auth` to the team key or personal token. A dashboard cookie counts for nothing here."""

    def authenticate(self, request: Request) -> tuple[None, ApiKey | PersonalToken]:
        words = request.META.get("HTTP_AUTHORIZATION", "").split()
        if len(words) != 2 or words[0].lower() != "bearer":
            raise NotAuthenticated("Send an API key in the header 'Authorization: Bearer KEY'.")
        if words[1].startswith(personal_tokens.PREFIX):
            token = personal_tokens.token_authenticate(words[1])
            if token is None:
                raise AuthenticationFailed("This login has ended. Run `retinue login` again.")
            return None, token
        key = key_authenticate(words[1])
        if key is None:
            raise AuthenticationFailed("This API key is wrong, expired or revoked.")
        return None, key

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"
