"""Runs the web server on this process's event loop."""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from django.urls import get_resolver

from retinue.core import eventloop
from retinue.server.asgi import application


@contextmanager
def serving(listener: socket.socket) -> Iterator[None]:
    # Imports every view now, so that the first request does not.
    get_resolver().check()
    config = uvicorn.Config(
        application,
        lifespan="off",
        log_config=None,
        # Paths can hold one-time links.
        access_log=False,
        server_header=False,
        # Streams never end by themselves, and their clients resume.
        timeout_graceful_shutdown=1,
    )
    server = uvicorn.Server(config)
    served = eventloop.submit(server.serve([listener]))
    while not (server.started or served.done()):
        time.sleep(0.01)
    try:
        yield
    finally:
        server.should_exit = True
        served.result()
