import contextlib

import pytest

from support.ros import BRIDGE, Remote


@pytest.fixture
def remote(tmp_path):
    """Start a command. It is interrupted when the test ends, and must not have crashed."""
    with contextlib.ExitStack() as stack:
        yield lambda *command, env=None: stack.enter_context(
            contextlib.closing(Remote(command, tmp_path, env))
        )


@pytest.fixture
def bridge(remote, write):
    """Start the bridge on a target, or on a world given as text."""

    def bridge(world, *flags):
        target = write("world.yaml", world) if "\n" in world else world
        return remote(*BRIDGE, "--world", target, *flags)

    return bridge
