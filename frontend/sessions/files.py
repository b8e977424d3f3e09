from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from frontend.views import team_view
from runners.sessions.access import session_get
from runners.sessions.attachments import file_response
from teams.access import Actor, Permission


@team_view(Permission.USE_SESSIONS)
@require_safe
def attachment(request: HttpRequest, actor: Actor, session_id: str, file_id: str) -> HttpResponse:
    return file_response(session_get(actor, session_id), file_id, preview="preview" in request.GET)
