from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runners.sandbox import Ending, Outcome
from runners.sandbox.executor import ENDED, READY
from runners.sandbox.protocol import HEADER, BadReply, ReplyReader

outcomes = st.builds(
    Outcome, st.sampled_from(Ending), st.integers(0, 255), st.binary(max_size=40), st.integers(0, 10**15)
)


def frame(kind, job, payload):
    return HEADER.pack(kind, job, len(payload)) + payload


def reader_expecting(jobs):
    reader = ReplyReader()
    for job in range(1, jobs + 1):
        reader.expect(job, 40)
    return reader


@given(st.lists(outcomes, max_size=5), st.integers(1, 80))
def test_replies_survive_any_split(sent, size):
    stream = b"".join(
        frame(ENDED, job, f"{each.ending} {each.exit_code} {each.dropped}\n".encode() + each.output)
        for job, each in enumerate(sent, 1)
    )
    reader = reader_expecting(len(sent))

    received = [reply for start in range(0, len(stream), size) for reply in reader.feed(stream[start : start + size])]

    assert received == list(enumerate(sent, 1))


payloads = st.binary() | st.binary(max_size=80).map(b"exited 0 0\n".__add__)


@given(st.lists(st.binary() | st.builds(frame, st.integers(0, 3), st.integers(0, 3), payloads)))
def test_any_bytes_give_at_most_one_bounded_reply_for_each_job(chunks):
    reader = reader_expecting(2)
    replies = []

    with suppress(BadReply):
        for chunk in chunks:
            replies.extend(reader.feed(chunk))

    jobs = [job for job, _ in replies]
    assert len(jobs) == len(set(jobs) & {0, 1, 2})
    assert all(len(reply.output) <= 40 for _, reply in replies if isinstance(reply, Outcome))


@pytest.mark.parametrize(
    "data",
    [
        HEADER.pack(ENDED, 1, 2**31),
        frame(ENDED, 2, b"exited 0 0\n"),
        frame(ENDED, 1, b"exited 0 0\n") * 2,
        frame(ENDED, 1, b"vanished 0 0\n"),
        frame(READY, 1, b""),
    ],
)
def test_a_reply_that_was_not_asked_for_is_refused(data):
    with pytest.raises(BadReply):
        list(reader_expecting(1).feed(data))
