import asyncio
from contextlib import aclosing

import pytest

from agents.llm.messages import Delta
from retinue.core import eventloop, feed
from retinue.core.database import in_thread
from runners.sessions import follow
from runners.sessions.services import session_create
from teams.members import member_remove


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


def test_of_viewers_who_wake_together_only_the_removed_one_is_cut_off(transactional_db, model, actor_as):
    owner, member, admin = actors = [actor_as(who) for who in ("owner", "member", "admin")]
    session = session_create(actor=owner)
    membership = member.user.memberships.get()

    async def watch():
        followers = [follow.follow(actor, session) for actor in actors]
        await asyncio.gather(*map(anext, followers))
        await in_thread(member_remove, actor=owner, membership_id=membership.pk)
        updates = await asyncio.gather(*(anext(each, None) for each in followers))
        for each in followers:
            await each.aclose()
        return [update and update.actor.user for update in updates]

    assert eventloop.run(watch()) == [owner.user, None, admin.user]


def test_a_viewer_who_has_fallen_behind_catches_up_in_one_reading(transactional_db, model, actor_as):
    actor = actor_as("member")
    session = session_create(actor=actor)
    reply = follow.ReplyFeed(session)

    async def watch():
        async with aclosing(follow.follow(actor, session)) as updates, feed.subscribe(session.topic) as next_hints:
            await anext(updates)
            for word in ("One ", "two ", None, "three ", None, "four"):
                if word:
                    reply.publish([Delta("text", word)])
                else:
                    feed.publish(session.topic, {"type": "changed"})
                await next_hints()
            await asyncio.sleep(0.1)
            return [getattr(await anext(updates), "text", "reading") for _ in range(3)]

    assert eventloop.run(watch()) == ["One two ", "reading", "three four"]
