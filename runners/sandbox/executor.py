"""Process 1 of a sandbox: starts jobs, collects their output and ends them.

It runs under `python -I -S` and imports only what is nearly free, since every live sandbox holds a copy.
As process 1 it adopts orphans, no command can signal it, and its exit ends everything in the sandbox.
protocol.py describes the messages.
"""

import _signal  # type: ignore[import-not-found]  # `signal` imports `enum`, a third of the start-up time
import _socket
import errno
import marshal
import posix  # `os` and what it imports would add a sixth to the memory
import resource
import select
import time

CHANNEL = 0
READY, ENDED, REFUSED = range(3)
CHUNK = 1 << 16
# Above the ports that the kernel hands out, and unlike any that a dev server picks.
PROXY_PORT = 61080
# How long output may trail a job's exit, as that of `> >(tee log)` does.
LINGER_SECONDS = 0.05
# Linux ignores RLIMIT_LOCKS but passes it on. Set to a job's number, it marks all that the job
# starts, even a daemon that leaves its session and clears its environment.
JOB_MARK = 10


def nameless_file() -> int:
    if hasattr(posix, "memfd_create"):
        return posix.memfd_create("stdin")
    # Conda's builds of Python lack that. This is second best, since a command can fill the folder.
    path = f"/dev/shm/.{posix.urandom(8).hex()}"
    descriptor = posix.open(path, posix.O_RDWR | posix.O_CREAT | posix.O_EXCL, 0o600)
    posix.unlink(path)
    return descriptor


class Job:
    def __init__(self, number: int, pid: int, pipe: int, timeout: float, max_output: int) -> None:
        self.number = number
        self.pid = pid
        self.pipe = pipe
        self.deadline = time.monotonic() + timeout
        self.max_output = max_output
        self.output = bytearray()
        self.dropped = 0
        self.ending = "exited"
        self.exit_code: int | None = None
        self.reply_to = number  # 0 while nobody waits for its end
        self.may_last = False
        self.input: int | None = None

    def report(self, number: int, ending: str, note: str = "") -> None:
        """Hand over the output so far."""
        status = f"{ending} {self.exit_code or 0} {self.dropped} {note}".strip()
        reply(ENDED, number, f"{status}\n".encode() + self.output)
        self.output.clear()
        self.dropped = 0

    def close_input(self) -> None:
        if self.input is not None:
            posix.close(self.input)
            self.input = None

    def keep(self, data: bytes) -> None:
        self.output += data
        excess = len(self.output) - self.max_output
        if excess > 0:
            middle = self.max_output // 2
            del self.output[middle : middle + excess]
            self.dropped += excess


def reply(kind: int, number: int, payload: bytes = b"") -> None:
    frame = memoryview(bytes([kind]) + number.to_bytes(4) + len(payload).to_bytes(4) + payload)
    while frame:
        frame = frame[posix.write(CHANNEL, frame) :]


def receive(size: int) -> bytearray:
    data = bytearray()
    while len(data) < size:
        chunk = posix.read(CHANNEL, min(size - len(data), CHUNK))
        if not chunk:
            posix._exit(0)
        data += chunk
    return data


def set_soft_limit(limit: int, value: int) -> None:
    resource.setrlimit(limit, (value, resource.getrlimit(limit)[1]))


def job_of_each_process() -> dict[int, int]:
    jobs = {}
    for name in posix.listdir("/proc"):
        if name.isdigit() and name != "1":
            try:
                jobs[int(name)] = resource.prlimit(int(name), JOB_MARK)[0]
            except OSError:
                continue
    return jobs


def weigh(pid: int, file: str, fields: tuple[bytes, ...]) -> int:
    try:
        with open(f"/proc/{pid}/{file}", "rb") as lines:  # noqa: PTH123
            return sum(int(line.split()[1]) for line in lines if line.startswith(fields))
    except OSError:
        return 0


class Executor:
    def __init__(self) -> None:
        self.jobs: dict[int, Job] = {}
        self.pipes: dict[int, Job] = {}
        self.call_ids: dict[str, int] = {}  # with their jobs' numbers
        self.written: dict[int, int] = {}
        self.killed_in_background = ""
        self.expiry = float("inf")
        self.poll = select.poll()

    def on_listen(self, descriptor: int) -> None:
        """Give the owner the proxy's port, which only a process inside the sandbox can open."""
        owner, listener = _socket.socket(fileno=descriptor), _socket.socket()
        listener.bind(("127.0.0.1", PROXY_PORT))
        listener.listen()
        rights = memoryview(bytearray(4)).cast("i")
        rights[0] = listener.fileno()
        owner.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, rights)])
        listener.close()
        owner.close()

    def on_configure(self, environment: dict[str, str], limits: dict[int, int]) -> None:
        posix.umask(0o022)
        posix.putenv("PATH", environment["PATH"])  # where programs are looked for
        self.environment = environment
        for limit, wanted in limits.items():
            ceiling = resource.getrlimit(limit)[1]
            value = wanted if ceiling == resource.RLIM_INFINITY else min(wanted, ceiling)
            resource.setrlimit(limit, (value, value))
        with open("/proc/self/oom_score_adj", "wb", buffering=0) as score:  # noqa: PTH123
            score.write(b"1000")
        posix.dup2(1, 2)
        reply(READY, 0)

    def on_renew(self, seconds: float) -> None:
        self.expiry = time.monotonic() + seconds

    def on_start(
        self,
        number: int,
        max_output: int,
        call_id: str,
        argv: list[bytes],
        stdin: bytes | None,
        timeout: float,
        file_cap: int,
        may_last: bool,
    ) -> None:
        if call_id in self.call_ids:
            reply(REFUSED, number, b"This call has already been run.")
            return
        self.call_ids[call_id] = number
        if stdin is None:
            source, inlet = posix.pipe()
            posix.set_blocking(inlet, False)
        else:
            source, inlet = nameless_file(), None
            posix.pwrite(source, stdin, 0)
        pipe, sink = posix.pipe()
        largest_file = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
        try:
            set_soft_limit(JOB_MARK, number)
            set_soft_limit(resource.RLIMIT_FSIZE, min(file_cap, largest_file))
            pid = posix.posix_spawnp(
                argv[0],
                argv,
                self.environment,
                file_actions=[(posix.POSIX_SPAWN_DUP2, *pair) for pair in ((source, 0), (sink, 1), (sink, 2))],
                setpgroup=0,
                setsigdef=(_signal.SIGPIPE, _signal.SIGXFSZ, _signal.SIGHUP, _signal.SIGQUIT),
            )
        except (OSError, ValueError) as error:
            posix.close(pipe)
            if inlet is not None:
                posix.close(inlet)
            crowded = isinstance(error, OSError) and error.errno == errno.EAGAIN
            reason = "Too many processes are running. Try again." if crowded else f"Could not start: {error}"
            reply(REFUSED, number, reason.encode(errors="replace")[:500])
        else:
            self.jobs[number] = self.pipes[pipe] = job = Job(number, pid, pipe, timeout, max_output)
            job.may_last, job.input = may_last, inlet
            self.poll.register(pipe, select.POLLIN)
        finally:
            set_soft_limit(resource.RLIMIT_FSIZE, largest_file)
            posix.close(source)
            posix.close(sink)

    def on_follow(self, number: int, max_output: int, target: int) -> None:
        """Reply when a job that has outlasted its time-out ends."""
        job = self.jobs[target]
        job.reply_to, job.max_output = number, max_output
        job.keep(b"")

    def on_read(self, number: int, max_output: int, target: int) -> None:
        if job := self.jobs.get(target):
            job.report(number, "running")
        else:
            reply(ENDED, number, b"running 0 0\n")

    def on_write(self, number: int, max_output: int, target: int, data: bytes | None) -> None:
        job = self.jobs.get(target)
        if not job or job.input is None:
            reply(REFUSED, number, b"Its input is closed.")
            return
        if data is None:
            job.close_input()
        else:
            try:
                taken = posix.write(job.input, data)
            except BlockingIOError, BrokenPipeError:
                taken = 0
            if taken < len(data):
                reply(REFUSED, number, b"It is not reading its input, and took only the first %d bytes." % taken)
                return
        reply(ENDED, number, b"running 0 0\n")

    def on_stop(self, number: int, ending: str) -> None:
        job = self.jobs.get(number)
        doomed = set()
        if job and job.exit_code is None:
            job.ending, job.deadline = ending, float("inf")
            doomed.add(job.pid)
        killed: set[int] = set()
        # Again and again, because the job may fork while it is being killed.
        while doomed := (doomed | {pid for pid, mark in job_of_each_process().items() if mark == number}) - killed:
            for pid in doomed:
                try:
                    posix.kill(pid, _signal.SIGKILL)
                except ProcessLookupError:
                    continue
            killed |= doomed

    def on_stop_calls(self, prefix: str) -> None:
        marks = set(job_of_each_process().values())
        for call_id, number in self.call_ids.items():
            if number in marks and call_id.startswith(prefix):
                self.on_stop(number, "stopped")

    def on_shed(self, ending: str, at_least: int) -> None:
        """Stop the job that uses the most of what has run out, unless all together now use less than `at_least`."""
        file, fields = {
            "memory": ("status", (b"RssAnon:", b"RssShmem:", b"VmSwap:")),
            "processes": ("status", (b"Threads:",)),
            "disk": ("io", (b"wchar:", b"write_bytes:")),
        }[ending]
        weights: dict[int, int] = {}
        for pid, number in job_of_each_process().items():
            weights[number] = weights.get(number, 0) + weigh(pid, file, fields)
        if ending == "disk":
            before, self.written = self.written, weights
            weights = {number: max(total - before.get(number, 0), 0) for number, total in weights.items()}
        if weights and sum(weights.values()) >= at_least:
            number = max(weights, key=weights.__getitem__)
            if number not in self.jobs:
                self.killed_in_background = ending
            self.on_stop(number, ending)

    def collect(self, job: Job) -> None:
        # A finished job's pipe is still read, so that a server it left behind can go on printing.
        if data := posix.read(job.pipe, CHUNK):
            if job.number in self.jobs:
                job.keep(data)
        else:
            self.poll.unregister(job.pipe)
            del self.pipes[job.pipe]
            posix.close(job.pipe)

    def reap(self) -> None:
        while True:
            try:
                pid, status = posix.waitpid(-1, posix.WNOHANG)
            except ChildProcessError:
                return
            if not pid:
                return
            for job in self.jobs.values():
                if job.pid == pid and job.exit_code is None:
                    code = posix.waitstatus_to_exitcode(status)
                    job.exit_code = code if code >= 0 else 128 - code
                    job.deadline = time.monotonic() + LINGER_SECONDS
                    if job.exit_code == 128 + _signal.SIGXFSZ:
                        job.ending = "disk"

    def settle(self, job: Job) -> None:
        overdue = time.monotonic() >= job.deadline
        if job.exit_code is None:
            if overdue and job.may_last:
                job.report(job.number, "running")
                job.reply_to, job.deadline = 0, float("inf")
            elif overdue:
                self.on_stop(job.number, "timed_out")
        elif job.reply_to and (overdue or self.pipes.get(job.pipe) is not job):
            del self.jobs[job.number]
            job.close_input()
            job.report(job.reply_to, job.ending, self.killed_in_background)
            self.killed_in_background = ""

    def serve(self) -> None:
        child_exited, wake = posix.pipe2(posix.O_NONBLOCK | posix.O_CLOEXEC)
        _signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        _signal.signal(_signal.SIGCHLD, lambda *_: None)
        _signal.signal(_signal.SIGINT, _signal.SIG_DFL)
        self.poll.register(CHANNEL, select.POLLIN)
        self.poll.register(child_exited, select.POLLIN)
        while True:
            due = min([self.expiry, *(job.deadline for job in self.jobs.values() if job.reply_to)])
            events = self.poll.poll(min(max(due - time.monotonic(), 0), 60) * 1000)
            if time.monotonic() >= self.expiry:
                posix._exit(0)
            for descriptor, _ in events:
                if descriptor == CHANNEL:
                    operation, *arguments = marshal.loads(receive(int.from_bytes(receive(4))))
                    getattr(self, "on_" + operation)(*arguments)
                elif descriptor == child_exited:
                    posix.read(child_exited, CHUNK)
                    self.reap()
                else:
                    self.collect(self.pipes[descriptor])
            for job in list(self.jobs.values()):
                self.settle(job)


if __name__ == "__main__":
    Executor().serve()
