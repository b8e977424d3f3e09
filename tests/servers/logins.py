"""GitHub's and ChatGPT's device logins on loopback ports, as strict as the real ones."""

import base64
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode

JSON, FORM = "application/json", "application/x-www-form-urlencoded"


class LoginServer:
    """`answers` holds (status, body) pairs that the next requests get before the usual rules apply."""

    user_code = "WDJB-MJHT"

    def __init__(self):
        self.interval = 0
        self.lifetime = 3600
        self.approved = False
        self.answers = []
        self.violations = []
        self.polls = 0
        self.refreshes = 0
        self.issued = []  # every secret that left this server
        self.access_token = self.refresh_token = self.device_code = None
        self._not_before = 0
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.login = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._server.shutdown()
        self._server.server_close()

    def accepts(self, token):
        return token == self.access_token

    def expect(self, condition, rule):
        if not condition:
            self.violations.append(rule)

    def new_secret(self):
        self.issued.append(secrets.token_hex(20))
        return self.issued[-1]

    def begin(self):
        self.device_code, self._not_before = self.new_secret(), time.monotonic() + self.interval

    def count_poll(self):
        self.expect(time.monotonic() >= self._not_before, "polled before the interval was over")
        self.polls, self._not_before = self.polls + 1, time.monotonic() + self.interval

    def spend(self, refresh_token):
        """A refresh token works once, and using it again revokes its successor too."""
        self.refreshes += 1
        valid, self.refresh_token = refresh_token == self.refresh_token, None
        if not valid:
            self.access_token = None
        return valid


class GitHubLogin(LoginServer):
    client_id = "Ov23-test-app"
    tokens_expire = False

    @property
    def environment(self):
        return {"RETINUE_COPILOT_LOGIN_URL": self.url, "RETINUE_COPILOT_CLIENT_ID": self.client_id}

    def answer(self, path, media_type, body):
        self.expect(media_type == FORM and "client_secret" not in body, "expected a form without a client secret")
        if body.get("client_id") != self.client_id:
            return 200, {"error": "incorrect_client_credentials"}
        if path == "/login/device/code":
            self.expect(body.get("scope") == "read:user", "wrong scope")
            self.begin()
            codes = {"device_code": self.device_code, "user_code": self.user_code}
            return 200, {
                **codes,
                "verification_uri": f"{self.url}/login/device",
                "expires_in": 900,
                "interval": self.interval,
            }
        self.expect(path == "/login/oauth/access_token", f"unknown path {path}")
        if body["grant_type"] == "refresh_token":
            return 200, self._tokens() if self.spend(body["refresh_token"]) else {"error": "bad_refresh_token"}
        self.expect(body["grant_type"] == "urn:ietf:params:oauth:grant-type:device_code", "wrong grant type")
        self.count_poll()
        if body["device_code"] != self.device_code:
            return 200, {"error": "incorrect_device_code"}
        if not self.approved:
            return 200, {"error": "authorization_pending"}
        self.device_code = None
        return 200, self._tokens()

    def _tokens(self):
        self.access_token, self.refresh_token = f"gho_{self.new_secret()}", self.new_secret()
        expiry = {"refresh_token": self.refresh_token, "expires_in": self.lifetime} if self.tokens_expire else {}
        return {"access_token": self.access_token, "token_type": "bearer", "scope": "read:user", **expiry}


class ChatGptLogin(LoginServer):
    account_id = "account-1"

    @property
    def environment(self):
        return {"RETINUE_CHATGPT_LOGIN_URL": self.url}

    def answer(self, path, media_type, body):
        if path == "/api/accounts/deviceauth/token":
            self.expect(media_type == JSON, "expected JSON")
            self.expect(body == {"device_auth_id": self.device_code, "user_code": self.user_code}, "wrong codes")
            self.count_poll()
            if not self.approved:
                return 403 + self.polls % 2, {}
            return 200, {"authorization_code": "granted", "code_verifier": "verifier", "code_challenge": "challenge"}
        self.expect(body.get("client_id") == "app_EMoamEEZ73f0CkXaXp7hrann", "wrong client id")
        if path == "/api/accounts/deviceauth/usercode":
            self.expect(media_type == JSON, "expected JSON")
            self.begin()
            return 200, {"device_auth_id": self.device_code, "usercode": self.user_code, "interval": str(self.interval)}
        self.expect(path == "/oauth/token", f"unknown path {path}")
        if body["grant_type"] == "refresh_token":
            if self.spend(body["refresh_token"]):
                return 200, self._tokens()
            return 400, {"error": {"code": "refresh_token_reused"}}
        exchange = (media_type, body["grant_type"], body["code"], body["code_verifier"], body["redirect_uri"])
        expected = (FORM, "authorization_code", "granted", "verifier", f"{self.url}/deviceauth/callback")
        self.expect(exchange == expected, f"wrong exchange: {exchange}")
        # Only the first ID token names the account, so a client has to keep it.
        identity = self._jwt({"https://api.openai.com/auth": {"chatgpt_account_id": self.account_id}})
        return 200, {**self._tokens(), "id_token": identity}

    def _tokens(self):
        self.access_token, self.refresh_token = self._jwt({"exp": int(time.time()) + self.lifetime}), self.new_secret()
        return {"access_token": self.access_token, "refresh_token": self.refresh_token, "expires_in": self.lifetime}

    def _jwt(self, claims):
        payload = base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")
        return f"e30.{payload}.{self.new_secret()}"


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_POST(self):
        login = self.server.login
        media_type = self.headers["Content-Type"].partition(";")[0]
        raw = self.rfile.read(int(self.headers["Content-Length"])).decode()
        body = json.loads(raw) if media_type == JSON else dict(parse_qsl(raw))
        status, answer = login.answers.pop(0) if login.answers else login.answer(self.path, media_type, body)
        # Without this header GitHub answers with a form.
        as_json = JSON in self.headers.get("Accept", "")
        content = (json.dumps(answer) if as_json else urlencode(answer)).encode()
        self.send_response(status)
        self.send_header("Content-Type", JSON if as_json else FORM)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)
