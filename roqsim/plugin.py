"""What a component of your own is written against. See docs/components.md."""

from roqsim.core.component import Component, ProducerConfig
from roqsim.core.config import Config, key
from roqsim.core.endpoints import Input, Output
from roqsim.core.scope import Scope
from roqsim.physics.state import Frame, State

__all__ = [
    "Component",
    "Config",
    "Frame",
    "Input",
    "Output",
    "ProducerConfig",
    "Scope",
    "State",
    "key",
]
