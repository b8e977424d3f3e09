import re

from django.http import HttpResponse
from django.utils.http import content_disposition_header


def download(content: bytes, *, name: str) -> HttpResponse:
    """Bytes that a browser saves and never shows, whatever they hold."""
    file_name = re.sub(r"[\x00-\x1f\x7f]", "_", name.rpartition("/")[2])
    headers = {"Content-Disposition": content_disposition_header(True, file_name), "X-Content-Type-Options": "nosniff"}
    return HttpResponse(content, content_type="application/octet-stream", headers=headers)
