from django import template

from runners.sessions.attachments import MAX_FILES, MAX_MESSAGE_BYTES

register = template.Library()


@register.inclusion_tag("sessions/attach.html")
def attach_control() -> dict[str, int]:
    return {"max_files": MAX_FILES, "max_bytes": MAX_MESSAGE_BYTES}
