import pytest

from support.controlled import files


@pytest.fixture
def controlled(load, write):
    """Load a URDF with these controllers, each given by its parameters."""

    def controlled(urdf, rate=100, record=None, **controllers):
        return load(files(write, urdf, rate, **controllers), record=record)

    return controlled
