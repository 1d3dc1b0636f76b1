"""The unit of behaviour: a drive, a sensor or a fault."""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Generic, TypeVar

import mujoco

from roqsim.core.component_info import ComponentInfo
from roqsim.core.config import Config, Namespace, Topic, key
from roqsim.core.endpoints import Endpoint
from roqsim.core.scope import Scope
from roqsim.physics.state import State

ConfigT = TypeVar("ConfigT", bound=Config)


class ProducerConfig(Config):
    """The keys of every component that has topics."""

    namespace: Namespace | None = key(None, "Namespace of the topics, if not the entity's.")
    topics: dict[str, Topic] = key({}, "Topic by endpoint name. A leading `/` makes it absolute.")


class Component(Generic[ConfigT]):
    """Override the hooks you need. All of them run on the stepping thread.

    The order is `build`, `bind`, `endpoints`, `reset`, then `control` while the world runs, and
    `close`. `bind` is called again whenever an entity comes or goes, because MuJoCo's ids shift:
    it looks up ids and leaves the component's state alone.
    """

    config_type: ClassVar[type[Config]] = Config
    needs_entity: ClassVar[bool] = False
    # A robot gets a `joint_states` component unless one of its others says this.
    publishes_joint_states: ClassVar[bool] = False
    # If a component says this, a body that is moved by script moves at every step, without jumps.
    measures_acceleration: ClassVar[bool] = False
    control_rate_hz: float | None = None
    # Set in `bind`, it is called after every physics step, while `data` has that step's contacts.
    after_step: Callable[[State], None] | None = None

    def __init__(self, config: ConfigT, label: str) -> None:
        self.config = config
        self.label = label

    def build(self, spec: mujoco.MjSpec) -> None:
        """Edit the owner's model, or the scene if there is no owner, before it is compiled."""

    def bind(self, scope: Scope) -> None:
        """Look up ids. Raise InputError if the model lacks what the config names."""

    def endpoints(self) -> Iterable[Endpoint]:
        return ()

    def describe(self) -> ComponentInfo:
        """Say what this is and where it is mounted. It is called after `bind`."""
        return ComponentInfo()

    def reset(self, state: State) -> None:
        """Return to the start. `state` holds the owner's initial pose."""

    def control(self, state: State, dt: float) -> None:
        """Act at `control_rate_hz`. What is written holds for the next `dt` seconds."""

    def close(self) -> None:
        """Release what the component holds."""


AnyComponent = Component[Any]
