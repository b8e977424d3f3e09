"""Refusals that services raise. The API, the dashboard and the commands each present them in their own way."""


class Refusal(Exception):
    """A request that cannot be done. `detail` says why and what to do next; `attr` names the field at fault."""

    status = 400

    def __init__(self, code: str, detail: str, *, attr: str | None = None) -> None:
        super().__init__(detail)
        self.code = code
        self.detail = detail
        self.attr = attr


class Invalid(Refusal):
    def __init__(self, detail: str, *, attr: str | None = None) -> None:
        super().__init__("invalid", detail, attr=attr)


class Forbidden(Refusal):
    status = 403

    def __init__(self, detail: str) -> None:
        super().__init__("permission_denied", detail)


class NotFound(Refusal):
    """Takes no message, so that another team's object cannot be told from a missing one."""

    status = 404

    def __init__(self) -> None:
        super().__init__("not_found", "Not found.")


class Conflict(Refusal):
    status = 409


class Unprocessable(Refusal):
    status = 422


class UpstreamFailure(Refusal):
    status = 502
