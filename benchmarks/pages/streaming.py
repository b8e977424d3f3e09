"""From a word leaving the model to its arrival at each of 100 people, while the agent also runs commands."""

import json
import subprocess
import sys
import time
from dataclasses import replace

from benchmarks.pages.viewers import LAST_WORDS, WORD
from benchmarks.pages.visiting import Timing, cookie_of, p95
from runners.sessions.services import session_create
from tests.fixtures.teams import create_person
from tests.servers.model import call, held, say

VIEWERS, REPLIES, WORDS = 100, 4, 50
WORD_SECONDS, FIRST_WORD_SECONDS = 0.03, 0.3
NAME = f"a word to {VIEWERS} viewers"


def time_words(visitor):
    """CPU time and queries are for each word, with those of the events between the replies."""
    if not visitor.wants(NAME):
        return {}
    team, model, sent = visitor.owner.team, visitor.outside.model, []

    def pace(event):
        if WORD.search(str(event.data)):
            time.sleep(WORD_SECONDS if len(sent) % WORDS else FIRST_WORD_SECONDS)
            sent.append(time.time())

    def reply(number):
        text = "".join(f"word{word:04} " for word in range(number * WORDS, (number + 1) * WORDS))
        return replace(call("bash", command=f"echo {number}"), text=text, pieces=WORDS, pace=pace)

    gate = held(call("bash", command="true"))
    model.script("Watched", gate, *map(reply, range(REPLIES)), say(LAST_WORDS))
    session = session_create(actor=visitor.owner, prompt="Watched")
    gate.wait_arrived()
    people = [create_person(f"viewer{number}", team=team, role="member") for number in range(VIEWERS)]
    address = f"ws://127.0.0.1:{visitor.port}/t/{team.slug}/sessions/{session.pk}/socket/?start=0&seen=0"
    order = {"origin": f"http://127.0.0.1:{visitor.port}", "address": address, "cookies": [*map(cookie_of, people)]}
    command = [sys.executable, "-m", "benchmarks.pages.viewers"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as viewers:
        print(json.dumps(order), file=viewers.stdin, flush=True)
        viewers.stdout.readline()
        visitor.queries.clear()
        cpu = time.process_time()
        gate.release()
        seen = json.loads(viewers.stdout.readline())
    cpu = time.process_time() - cpu
    delays = [each[str(word)] - at for each in seen for word, at in enumerate(sent)]
    return {NAME: Timing(1000 * p95(delays), 1000 * cpu / len(sent), len(visitor.queries) // len(sent))}
