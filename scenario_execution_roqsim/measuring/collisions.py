"""Counting a robot's collisions, whether or not it has a contact_monitor."""

from collections.abc import Callable

from roqsim.components.sensors.contact_monitor import ContactMonitor, ContactMonitorConfig
from roqsim.core.scene import Scene
from roqsim.core.scope import Scope
from roqsim.physics.state import State

# Nanoseconds without contact, after which touching the same thing is another collision.
_APART = 500_000_000
_VERTICAL = 0.7


class CollisionCounter(ContactMonitor):
    """Judges contacts as the robot's own contact_monitor does, or as one with the defaults would.

    A loose thing that has rested on the robot is its load, and is no obstacle from then on.
    """

    def __init__(self, robot: str, scene: Scene, on_collision: Callable[[str], None]) -> None:
        own = (
            part.component.config for part in scene.parts if part.address.startswith(f"{robot}.")
        )
        monitors = [config for config in own if isinstance(config, ContactMonitorConfig)]
        config = monitors[0] if monitors else ContactMonitorConfig()
        super().__init__(config.model_copy(update={"latch": False, "body": None}), robot)
        self.count = 0
        self.loads: set[str] = set()
        self._on_collision = on_collision
        self._touched: dict[str, int] = {}
        self._stamp = 0
        self._hit = ""
        self._bound = True  # The monitor itself has warned of unknown names.

    def follow(self, scene: Scene) -> None:
        self.bind(Scope(scene.names, scene.entity(self.label), self.label, 0))

    def check(self, state: State) -> None:
        """Call it straight after a step."""
        self._after_step(state)

    def is_obstacle(self, state: State, geom: int) -> bool:
        """Not the robot, its load, something that it may touch, or ground that it has driven on."""
        if geom in self._floors or geom in self._pieces or geom in self._slabs:
            return False
        ground = self._floors, self._pieces, self._slabs
        name = self._named(state, geom)
        for geoms in ground:  # Naming a geom files it, as if it had been touched.
            geoms.discard(geom)
        self._obstacles.pop(geom)
        return bool(name) and name not in self.loads

    def _strong_enough(self, state: State, candidates: list[tuple[int, str]]) -> str:
        model, contacts = state.model, state.data.contact
        for index, name in candidates:
            first, second = contacts.geom[index].tolist()
            other, upward = (second, 1) if self._watched[first] else (first, -1)
            loose = other >= 0 and model.body_treeid[model.geom_bodyid[other]] >= 0
            if loose and upward * contacts.frame[index, 2] > _VERTICAL:
                self.loads.add(name)
        for name in sorted({name for _, name in candidates} - self.loads):
            if super()._strong_enough(state, [pair for pair in candidates if pair[1] == name]):
                last, self._touched[name] = self._touched.get(name), state.stamp
                if last is None or state.stamp - last > _APART:
                    self.count += 1
                    self._on_collision(name)
        return ""
