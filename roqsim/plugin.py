"""What a component of your own is written against. See docs/components.md."""

from roqsim.core.component import Component, ProducerConfig
from roqsim.core.component_info import ComponentInfo, MotionLimits
from roqsim.core.config import Config, key
from roqsim.core.endpoints import Action, Input, Output, Service
from roqsim.core.goals import AbortError
from roqsim.core.scope import Scope
from roqsim.physics.state import Frame, State

__all__ = [
    "AbortError",
    "Action",
    "Component",
    "ComponentInfo",
    "Config",
    "Frame",
    "Input",
    "MotionLimits",
    "Output",
    "ProducerConfig",
    "Scope",
    "Service",
    "State",
    "key",
]
