import contextlib

import pytest

from roqsim.stream import Client, Mirror, Remote

from support.stream import PATIENCE, Served, until


@pytest.fixture
def stack(load):
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(load, stack):
    """Serve a target, or a world given as text, paused."""

    def serve(world, overrides=None, **keys):
        served = Served(load(world, overrides=overrides), **keys)
        stack.callback(served.close)
        return served

    return serve


@pytest.fixture
def connect(stack):
    """A connected client, and its first frame."""

    def connect(served, **keys):
        keys = {"profile": served.profile, "timeout": PATIENCE} | keys
        client = stack.enter_context(Client(served.address, **keys))
        return client, client.connect()

    return connect


@pytest.fixture
def mirror(stack):
    return stack.enter_context(Mirror())


@pytest.fixture
def follow(stack):
    """A Remote that has a scene. Its `call` waits for a command's result."""

    def follow(served, **keys):
        remote = stack.enter_context(Remote(served.address, profile=served.profile, **keys))
        remote.call = lambda command: remote.submit(command).result(PATIENCE)
        until(lambda: remote.latest)
        return remote

    return follow
