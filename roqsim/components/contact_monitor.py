"""Whether an entity has hit something."""

import logging
from collections.abc import Iterator, Sequence

import mujoco
import numpy as np

from roqsim.core.component import Component, ProducerConfig
from roqsim.core.config import NonNegative, Rate, key
from roqsim.core.endpoints import Output
from roqsim.core.scope import Scope
from roqsim.core.state import State
from roqsim.errors import suggest

_log = logging.getLogger("roqsim")


class ContactMonitorConfig(ProducerConfig):
    body: str | None = key(None, "Link to watch, with all below it; the whole entity by default.")
    ignore: tuple[str, ...] = key(("floor",), "Geoms, bodies and entities that it may touch.")
    ignore_prefixes: tuple[str, ...] = key((), "The same, by the start of their names.")
    min_force: NonNegative = key(1.0, "Weaker contacts do not count, N.")
    latch: bool = key(True, "Stay true until the state is reset.")
    rate_hz: Rate = key(30.0, "Messages per simulated second.")


class ContactMonitor(Component[ContactMonitorConfig]):
    """Reports `collision`, and in `collision_with` what was hit. It looks 100 times a second."""

    config_type = ContactMonitorConfig
    needs_entity = True
    control_rate_hz = 100.0
    _bound = False

    def bind(self, scope: Scope) -> None:
        model, top = scope.model, scope.frame(self.config.body).body
        below = np.zeros(model.nbody, bool)
        for body in np.flatnonzero(model.body_rootid == model.body_rootid[top]):
            below[body] = body == top or below[model.body_parentid[body]]
        self._watched = below[model.geom_bodyid].tolist()
        self._root = model.body_rootid[top]
        self._obstacles: dict[int, str] = {}
        if not self._bound and "ignore" in self.config.model_fields_set:
            self._check_names(scope)
        self._bound = True

    def _check_names(self, scope: Scope) -> None:
        """Only a warning, since the thing may be spawned later."""
        full = [*scope.names.all("geom"), *scope.names.all("body")]
        known = {*full, *(name.rpartition("/")[2] for name in full), *scope.names.entities}
        for name in self.config.ignore:
            if name not in known:
                hint = suggest(name, known, most=0)
                _log.warning("%s ignores %r, which is not in the world%s", self.label, name, hint)

    def endpoints(self) -> Iterator[Output]:
        rate = self.config.rate_hz
        yield Output("collision", bool, "collision", rate, lambda state: bool(self._report(state)))
        yield Output("collision_with", str, "collision_with", rate, self._report)

    def reset(self, state: State) -> None:
        self._hit = ""
        self._hold = 0.0

    def memory(self) -> Sequence[str]:
        return (self._hit,)

    def recall(self, memory: Sequence[str]) -> None:
        (self._hit,) = memory

    def control(self, state: State, dt: float) -> None:
        if self._hit and self.config.latch:
            return
        self._hold -= dt
        if hit := self._touching(state):
            # Held for one message period, so that a brief knock between two messages is told.
            self._hit, self._hold = hit, 1 / self.config.rate_hz
        elif self._hold < 0:
            self._hit = ""

    def _report(self, state: State) -> str:
        return self._hit or self._touching(state)

    def _touching(self, state: State) -> str:
        state.update_contacts()
        if not self._candidates(state):
            return ""
        state.update_forces()
        force = np.empty(6)
        for index, obstacle in self._candidates(state):
            mujoco.mj_contactForce(state.model, state.data, index, force)
            if force[0] >= self.config.min_force:
                return obstacle
        return ""

    def _candidates(self, state: State) -> list[tuple[int, str]]:
        """The contacts that would count, each with what is touched."""
        watched, found = self._watched, []
        for index, (a, b) in enumerate(state.data.contact.geom.tolist()):
            if a >= 0 and b >= 0 and watched[a] != watched[b]:
                other = b if watched[a] else a
                if other not in self._obstacles:
                    self._obstacles[other] = self._obstacle(state.model, other)
                if obstacle := self._obstacles[other]:
                    found.append((index, obstacle))
        return found

    def _obstacle(self, model: mujoco.MjModel, geom: int) -> str:
        """What to call a geom that is touched, or "" if that does not count."""
        body = model.geom_bodyid[geom]
        full = [name for name in (model.geom(geom).name, model.body(body).name) if name]
        entity, slash, _ = model.body(body).name.partition("/")
        names = [*full, *(name.rpartition("/")[2] for name in full), entity]
        config = self.config
        ignored = any(n in config.ignore or n.startswith(config.ignore_prefixes) for n in names)
        if ignored or model.body_rootid[body] == self._root:
            return ""
        return str(entity if slash else full[0] if full else f"geom {geom}")
