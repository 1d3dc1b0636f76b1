"""The reasons for which a request is refused. ROS and TCP map them to their result codes."""

from roqsim.errors import InputError, StateError, WorldError


class AlreadyThereError(StateError):
    """The simulation is already in the state that was asked for."""


class NoWorldError(StateError):
    """No world is loaded."""


class TooLateError(StateError):
    """The simulation has ended."""


class UnsupportedError(InputError):
    """A request asks for something that is not defined or not implemented."""


class NameTakenError(InputError):
    """Another entity has that name."""


class InvalidNameError(InputError):
    """An entity cannot have that name."""


class InvalidNamespaceError(InputError):
    """ROS would not accept the namespace, or another entity has its topics."""


class InvalidPoseError(InputError):
    """A pose is not finite, is too far from the origin, or has no unit quaternion."""


class MissingFileError(InputError):
    """A reference is empty, or leads to no file."""


class ForbiddenPathError(InputError):
    """A request from outside named a file beyond the allowed folders."""


class UnsupportedFormatError(InputError):
    """A world or model is in a format that is not read."""


class ModelError(InputError):
    """A model or scene is malformed, or over a limit."""


class MissingAssetError(InputError):
    """A world or model refers to a file that is not there."""


class MissingModelError(MissingAssetError):
    """The Gazebo model `uri` is not on this machine. `fetch` is the command or advice to get it."""

    def __init__(self, message: str, uri: str = "", fetch: str = "") -> None:
        super().__init__(message)
        self.uri = uri
        self.fetch = fetch


class UnsupportedAssetError(InputError):
    """A mesh or texture is in a format that is not read, or is damaged."""


class UnknownElementError(InputError):
    """A world has a key or a component that is not known. The rest of it can still be loaded."""


def reason(error: Exception) -> Exception:
    """The error behind a WorldError's first problem. Any other error is returned as it is."""
    return (error.problems[0].cause or error) if isinstance(error, WorldError) else error


class MissingPolicyError(InputError):
    """A robot that walks only on a policy has none."""
