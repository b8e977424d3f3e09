"""Writes event logs directly, for transcripts that would take a worker long to produce."""

import json
from decimal import Decimal

from agents.llm.messages import AssistantMessage, Stop, Text, ToolCall, Usage
from runners.sessions import events
from runners.sessions.journal import Journal, Rest
from runners.sessions.services import session_create
from runners.sessions.states import Status


def asked(text):
    return [events.UserSaid(text=text, author="member@example.com")]


def replied(*parts, stop=Stop.DONE):
    parts = tuple(Text(text=part) if isinstance(part, str) else part for part in parts)
    message = AssistantMessage(model="openai-compatible/scripted", parts=parts)
    return [events.AssistantSaid(message=message, stop=stop, usage=Usage(), cost=Decimal(0))]


def called(name, arguments, result="ok", *, is_error=False):
    arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return [
        *replied(ToolCall(id="call", name=name, arguments=arguments)),
        events.ToolStarted(call_id="call", name=name),
        events.ToolFinished(call_id="call", name=name, text=result, is_error=is_error),
    ]


def finished_session(actor, *stretches, **options):
    session = session_create(actor=actor, **options)
    journal = Journal(session)
    for stretch in stretches:
        for data in stretch:
            journal.add(data)
    journal.release(Rest(Status.COMPLETED))
    return session


def address(session):
    return f"/t/acme/sessions/{session.pk}/"
