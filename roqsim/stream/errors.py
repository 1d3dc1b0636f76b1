"""The errors of the TCP stream."""

from roqsim.errors import RoqsimError


class StreamError(RoqsimError):
    """The peer cannot be reached, or the connection to it has ended."""

    exit_code = 2


class ProtocolError(StreamError):
    """A frame breaks the protocol or one of its limits."""


class EndedError(StreamError):
    """The server said that it is terminating."""


class RefusedError(StreamError):
    """The server closed the connection in answer to requests, which is how it refuses them."""


class NoReplyError(StreamError):
    """The peer did not answer in time."""


class OccupiedError(StreamError):
    """The server did not answer, and its beacon says that it has another client."""


class SessionLogError(RoqsimError):
    """A session log cannot be read."""

    exit_code = 4
