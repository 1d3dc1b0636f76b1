"""Watching and controlling a simulation over TCP. See docs/stream.md."""

from roqsim.core import commands
from roqsim.stream import frame, requests
from roqsim.stream.client import Client
from roqsim.stream.discovery import Beacon, Discovery, discover
from roqsim.stream.errors import (
    EndedError,
    NoReplyError,
    OccupiedError,
    ProtocolError,
    RefusedError,
    SessionLogError,
    StreamError,
)
from roqsim.stream.frame import Frame
from roqsim.stream.mirror import Mirror
from roqsim.stream.onboard import Onboard
from roqsim.stream.profile import WireProfile
from roqsim.stream.remote import Remote, Sight
from roqsim.stream.server import Server
from roqsim.stream.session_log import SessionLog

__all__ = [
    "Beacon",
    "Client",
    "Discovery",
    "EndedError",
    "Frame",
    "Mirror",
    "NoReplyError",
    "OccupiedError",
    "Onboard",
    "ProtocolError",
    "RefusedError",
    "Remote",
    "Server",
    "SessionLog",
    "SessionLogError",
    "Sight",
    "StreamError",
    "WireProfile",
    "commands",
    "discover",
    "frame",
    "requests",
]
