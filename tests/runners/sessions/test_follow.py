from contextlib import aclosing

import pytest

from agents.llm.messages import Delta
from retinue.core import eventloop
from runners.sessions import follow
from runners.sessions.services import session_create


@pytest.mark.parametrize(("whole_replies", "seen"), [(True, "One two three four"), (False, "two three four")])
def test_a_viewer_who_joins_during_a_reply_can_catch_up(
    transactional_db, model, actor_as, monkeypatch, whole_replies, seen
):
    actor = actor_as("member")
    session = session_create(actor=actor)
    reply = follow.ReplyFeed(session)
    reply.publish([Delta("text", "One ")])

    async def watch():
        text = ""
        async with aclosing(follow.follow(actor, session, whole_replies=whole_replies)) as updates:
            await anext(updates)
            reply.publish([Delta("text", "two ")])
            monkeypatch.setattr(follow, "RECAP_SECONDS", 0)
            reply.publish([Delta("text", "three ")])
            reply.publish([Delta("text", "four")])
            while not text.endswith("four"):
                text += (await anext(updates)).text
        return text

    assert eventloop.run(watch()) == seen
