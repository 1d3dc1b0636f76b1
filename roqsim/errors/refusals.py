"""The particular reasons for which a request is refused. Transports map them to their codes."""

from roqsim.errors import InputError, StateError, WorldError


class AlreadyThereError(StateError):
    """The simulation is in the state that was asked for."""


class NoWorldError(StateError):
    """No world is loaded."""


class TooLateError(StateError):
    """The simulation has ended."""


class UnsupportedError(InputError):
    """A request asks for what is not defined, or what this end cannot do."""


class NameTakenError(InputError):
    """Another entity has that name."""


class InvalidNameError(InputError):
    """An entity cannot have that name."""


class InvalidNamespaceError(InputError):
    """ROS would not accept the namespace, or another entity has its topics."""


class InvalidPoseError(InputError):
    """A pose is not finite, is out of reach, or has no unit quaternion."""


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


class UnsupportedAssetError(InputError):
    """A mesh or texture is in a format that is not read, or is damaged."""


class UnknownElementError(InputError):
    """A world has a key or a component that is not known. The rest of it can still be loaded."""


def reason(error: Exception) -> Exception:
    """The refusal behind an error. For a world, that of its first problem."""
    return (error.problems[0].cause or error) if isinstance(error, WorldError) else error
