"""The drill's sessions: what the model has them do, and the people who start, steer and watch them."""

import json
import random
import threading
import time
from collections import Counter
from contextlib import suppress

import httpx2

from tests.servers.model import call, calls, cut, fail, say

ANSWER = "All done."
FAILURE_RATE = 0.1
CHILDREN = 2
WAIT = call("agent_control", action="wait")


class Provider:
    """Thinks for a while, and fails at random in each of the ways that a provider does."""

    def __init__(self, model, *, think_seconds, seed):
        self.failures = 0
        self._think_seconds = think_seconds
        self._random = random.Random(seed)
        # A session that is told of a move or steered after its answer answers again.
        answers = [say(ANSWER)] * 20
        model.script("Root", *map(self._unreliable, [_note, _delegate, _note, WAIT, _note, _note, *answers]))
        model.script("Child", *map(self._unreliable, [_note, _note, *answers]))

    def _unreliable(self, step):
        def serve(request):
            time.sleep(self._random.uniform(0, 2 * self._think_seconds))
            if self._random.random() >= FAILURE_RATE:
                return step
            self.failures += 1
            return self._random.choice([fail(500), fail(429, retry_after=3), fail(503, in_stream=True), cut(step)])

        return serve


def _name(request):
    return request.prompt.split()[1]


def _note(request):
    """Each command has a name of its own, and each run of it a time."""
    name = f"{_name(request)}/{request.turn}"
    return call("bash", command=f"echo {name} $(date +%s%N) >> ran; sleep 0.3; echo {name}")


def _delegate(request):
    return calls(*(call("agent", subagent="general", prompt=f"Child {_name(request)}.{n}") for n in range(CHILDREN)))


class Person(threading.Thread):
    """Starts a session, follows its stream and steers it once. Whatever fails is tried again, as a client would."""

    def __init__(self, api, number, *, delay):
        super().__init__(daemon=True)
        self.api, self.number, self.delay = api, number, delay
        self.session_id = None
        self.messages = []  # those that the server acknowledged
        self.events = []
        self.deltas = 0
        self.refusals = Counter()

    def run(self):
        time.sleep(self.delay)
        self.session_id = self._send("/sessions", "prompt", f"Root {self.number}")["id"]
        while True:
            with suppress(httpx2.TransportError):
                self._follow()
            time.sleep(1)

    def say(self, text):
        self._send(f"/sessions/{self.session_id}/messages", "text", f"{text} {self.number}")

    def _send(self, path, field, text):
        while True:
            with suppress(httpx2.TransportError):
                response = self.api.post(path, json={field: text}, headers={"Idempotency-Key": text})
                if response.is_success:
                    self.messages.append(text)
                    return response.json()
                self.refusals[response.status_code] += 1
            time.sleep(1)

    def _follow(self):
        after = self.events[-1]["seq"] if self.events else 0
        with self.api.stream("GET", f"/sessions/{self.session_id}/stream", params={"after": after}) as response:
            if not response.is_success:
                self.refusals[response.status_code] += 1
            for line in response.iter_lines():
                self.deltas += line == "event: delta"
                if line.startswith("data: ") and "seq" in (event := json.loads(line.removeprefix("data: "))):
                    self.events.append(event)
                    if event["type"] == "tool.finished" and len(self.messages) == 1:
                        self.say("Steer")


class Witness(threading.Thread):
    """Holds every workspace's list of commands open, so that it outlasts a workspace that is discarded."""

    def __init__(self, folder):
        super().__init__(daemon=True)
        self._folder = folder
        self._files = {}

    def run(self):
        while True:
            self._look()
            time.sleep(0.25)

    def _look(self):
        with suppress(FileNotFoundError):
            for path in self._folder.glob("*/workspaces/*/workspace/ran"):
                if (inode := path.stat().st_ino) not in self._files:
                    self._files[inode] = path.open()

    def runs(self):
        """How often each command ran. A restored workspace holds copies of earlier lines, which count once."""
        self._look()
        lines = {line for file in list(self._files.values()) for line in file}
        return Counter(line.split()[0] for line in lines)
