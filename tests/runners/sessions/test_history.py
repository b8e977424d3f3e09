from hypothesis import given
from hypothesis import strategies as st

from agents.llm.messages import AssistantMessage, Stop, Text, ToolCall, ToolMessage, Usage, UserMessage
from retinue.core.text import storable
from runners.sessions import events
from runners.sessions.history import History

any_text = st.text(st.characters(exclude_categories=()))


def reply(call_count):
    calls = [ToolCall(id=f"call_{n}", name="bash", arguments="{}") for n in range(call_count)]
    message = AssistantMessage(model="a/b", parts=(Text(text="So."), *calls))
    return events.AssistantSaid(message=message, stop=Stop.DONE, usage=Usage(), cost=None)


@given(st.lists(st.one_of(st.just("say"), st.integers(0, 3))))
def test_whenever_people_speak_calls_stay_paired_and_nothing_said_is_lost(steps):
    history, said = History(), []

    def finish_a_call():
        history.apply(0, events.ToolFinished(call_id=next(iter(history.open_calls)), name="bash", text="ok"))

    for seq, step in enumerate(steps):
        if step == "say":
            said.append(str(seq))
            history.apply(seq, events.UserSaid(text=said[-1], author="a"))
        elif history.open_calls:
            finish_a_call()
        else:
            history.apply(seq, reply(step))
    while history.open_calls:
        finish_a_call()

    assert [message.text for message in history.messages if isinstance(message, UserMessage)] == said
    for index, message in enumerate(history.messages):
        if isinstance(message, AssistantMessage):
            results = history.messages[index + 1 : index + 1 + len(message.calls)]
            assert [each.call_id for each in results if isinstance(each, ToolMessage)] == [c.id for c in message.calls]


@given(text=any_text, detail=any_text)
def test_any_text_survives_storage(text, detail):
    event = events.ToolFinished(call_id="a", name="bash", text=storable(text), details={"path": detail})

    body = event.body()

    assert b"\0" not in body.encode()
    assert events.ToolFinished.model_validate_json(body).text == storable(text)
