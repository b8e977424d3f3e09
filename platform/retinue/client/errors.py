class ClientError(Exception):
    """Something that stops a command. Its text is one line that says why, and what to do next."""


class Unreachable(ClientError):
    """No answer from Retinue itself, so the same request may work later."""


class Refused(ClientError):
    def __init__(self, message: str, *, status: int, code: str) -> None:
        super().__init__(message)
        self.status = status
        self.code = code
