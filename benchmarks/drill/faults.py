"""What the drill breaks. Each fault returns once it has been mended."""

import signal
import time

import redis

# Longer than a lease, which is 10 s.
OUTAGE_SECONDS = 13


def kill_a_worker(cluster):
    cluster.runners["first"].kill()
    cluster.start_runner("first")


def flush_redis(cluster):
    with redis.from_url(cluster.redis.url) as client:
        client.flushall()


def pause_a_worker_past_its_lease(cluster):
    process = cluster.runners["second"].popen
    process.send_signal(signal.SIGSTOP)
    time.sleep(OUTAGE_SECONDS)
    process.send_signal(signal.SIGCONT)


def restart_redis(cluster):
    cluster.redis.stop()
    time.sleep(4)
    cluster.redis.start()


def crash_postgresql_for_longer_than_a_lease(cluster):
    cluster.database.stop()
    time.sleep(OUTAGE_SECONDS)
    cluster.database.start()


def kill_a_worker_for_longer_than_a_lease(cluster):
    cluster.runners["third"].kill()
    time.sleep(OUTAGE_SECONDS)
    cluster.start_runner("third")


FAULTS = (
    kill_a_worker,
    flush_redis,
    pause_a_worker_past_its_lease,
    crash_postgresql_for_longer_than_a_lease,
    restart_redis,
    kill_a_worker_for_longer_than_a_lease,
)
