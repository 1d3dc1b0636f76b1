"""Watching and controlling a simulation over TCP. See docs/stream.md."""

from roqsim.core import commands
from roqsim.stream import requests
from roqsim.stream.client.client import Client
from roqsim.stream.client.remote import MirroredFrame, Remote
from roqsim.stream.errors import (
    EndedError,
    NoReplyError,
    OccupiedError,
    ProtocolError,
    RefusedError,
    SessionLogError,
    StreamError,
)
from roqsim.stream.mirror.mirror import Mirror
from roqsim.stream.mirror.onboard import Onboard
from roqsim.stream.protocol.discovery import Beacon, Discovery, discover
from roqsim.stream.protocol.frame import Frame
from roqsim.stream.protocol.profile import WireProfile
from roqsim.stream.protocol.session_log import SessionLog
from roqsim.stream.server.server import Server

__all__ = [
    "Beacon",
    "Client",
    "Discovery",
    "EndedError",
    "Frame",
    "Mirror",
    "MirroredFrame",
    "NoReplyError",
    "OccupiedError",
    "Onboard",
    "ProtocolError",
    "RefusedError",
    "Remote",
    "Server",
    "SessionLog",
    "SessionLogError",
    "StreamError",
    "WireProfile",
    "commands",
    "discover",
    "requests",
]
