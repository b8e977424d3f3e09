"""An OpenID provider on a loopback port. Authlib checks the client's secret, the redirect address and PKCE.

Its sign-in page has a button for each subject.
"""

import threading
from contextlib import contextmanager
from dataclasses import dataclass

from authlib.integrations.flask_oauth2 import AuthorizationServer
from authlib.oauth2.rfc6749 import AuthorizationCodeGrant, ClientMixin
from authlib.oauth2.rfc7636 import CodeChallenge
from authlib.oidc.core import AuthorizationCodeMixin, OpenIDCode, UserInfo
from flask import Flask, request
from joserfc.jwk import KeySet, RSAKey
from werkzeug.serving import make_server

CLIENT_ID, CLIENT_SECRET = "retinue", "made-up-client-secret"


class _Client(ClientMixin):
    def get_client_id(self):
        return CLIENT_ID

    def get_allowed_scope(self, scope):
        return scope

    def check_redirect_uri(self, redirect_uri):
        return redirect_uri.endswith("/accounts/oidc/callback/")

    def check_client_secret(self, client_secret):
        return client_secret == CLIENT_SECRET

    def check_endpoint_auth_method(self, method, endpoint):
        return method == "client_secret_basic"

    def check_response_type(self, response_type):
        return response_type == "code"

    def check_grant_type(self, grant_type):
        return grant_type == "authorization_code"


@dataclass
class _Code(AuthorizationCodeMixin):
    code: str
    user: dict
    redirect_uri: str
    scope: str
    code_challenge: str
    code_challenge_method: str

    def get_redirect_uri(self):
        return self.redirect_uri

    def get_scope(self):
        return self.scope

    def get_nonce(self):
        return None

    get_auth_time = get_acr = get_amr = get_nonce


class _Grant(AuthorizationCodeGrant):
    codes = {}

    def save_authorization_code(self, code, request):
        asked = request.payload.data
        names = ("redirect_uri", "scope", "code_challenge", "code_challenge_method")
        self.codes[code] = _Code(code, request.user, *(asked[name] for name in names))

    def query_authorization_code(self, code, client):
        return self.codes.get(code)

    def delete_authorization_code(self, authorization_code):
        del self.codes[authorization_code.code]

    def authenticate_user(self, authorization_code):
        return authorization_code.user


class _OpenId(OpenIDCode):
    def get_client_claims(self, client):
        return {"iss": request.host_url}

    def generate_user_info(self, user, scope, claims):
        return UserInfo(user)


@contextmanager
def openid_provider(people):
    """`people` gives each subject's claims. Yields the issuer's address."""
    app, tokens, keys = Flask(__name__), {}, KeySet([RSAKey.generate_key(auto_kid=True)])
    server = AuthorizationServer(
        app,
        query_client=lambda client_id: _Client() if client_id == CLIENT_ID else None,
        save_token=lambda token, asked: tokens.update({token["access_token"]: asked.user}),
        resolve_jwks=lambda: keys,
    )
    server.register_grant(_Grant, [_OpenId(), CodeChallenge()])

    @app.get("/.well-known/openid-configuration")
    def configuration():
        return {
            "issuer": request.host_url,
            "jwks_uri": f"{request.host_url}keys",
            "token_endpoint_auth_methods_supported": ["client_secret_basic"],
            **{f"{name}_endpoint": f"{request.host_url}{name}" for name in ("authorization", "token", "userinfo")},
        }

    @app.route("/authorization", methods=["GET", "POST"])
    def authorization():
        if request.method == "GET":
            buttons = "".join(f'<button name="sub" value="{sub}">{sub}</button>' for sub in people)
            return f'<link rel="icon" href="data:,"><form method="post">{buttons}</form>'
        user = {"sub": request.form["sub"], **people[request.form["sub"]]}
        return server.create_authorization_response(grant_user=user, grant=server.get_consent_grant(end_user=user))

    app.get("/keys", endpoint="keys")(lambda: keys.as_dict(private=False))
    app.post("/token", endpoint="token")(lambda: server.create_token_response())
    app.get("/userinfo", endpoint="userinfo")(lambda: tokens[request.authorization.token])

    with make_server("127.0.0.1", 0, app, threaded=True) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://localhost:{http.server_port}/"
        finally:
            http.shutdown()
