"""Whether an entity has hit something."""

import logging
from collections.abc import Iterator, Sequence

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.components.overlaps import Overlaps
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
    """Reports `collision`, and in `collision_with` what was hit. It looks at every physics step.

    Between two things that physics does not move there is no force, so there any overlap counts.
    """

    config_type = ContactMonitorConfig
    needs_entity = True
    control_rate_hz = 100.0
    _bound = False

    def bind(self, scope: Scope) -> None:
        model, top = scope.model, scope.frame(self.config.body).body
        below = np.zeros(model.nbody, bool)
        for body in np.flatnonzero(model.body_rootid == model.body_rootid[top]):
            below[body] = body == top or below[model.body_parentid[body]]
        self._watched = np.append(below[model.geom_bodyid], False)  # A flex is geom -1.
        self._root = model.body_rootid[top]
        self._obstacles: dict[int, str] = {}
        self._overlaps = Overlaps(model, self._watched[:-1])
        self._static = bool(scope.entity and scope.entity.motion == "static")
        self._pair_views: dict[int, NDArray[np.int32]] = {}
        self._harmless = b""
        self.after_step = self._after_step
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
        # What a bolted-down robot starts inside is what it is bolted to.
        self._mounted_on = set(self._overlapping(state)) if self._static else set()

    def memory(self) -> Sequence[str]:
        return (self._hit,)

    def recall(self, memory: Sequence[str]) -> None:
        (self._hit,) = memory

    def control(self, state: State, dt: float) -> None:
        if self._hit and self.config.latch:
            return
        self._hold -= dt
        if self._overlaps and (hits := set(self._overlapping(state)) - self._mounted_on):
            self._note(min(hits))
        elif self._hold < 0:
            self._hit = ""

    def _after_step(self, state: State) -> None:
        """Most steps have the same harmless contacts as the last, and that is quick to see."""
        data = state.data
        view = self._pair_views.get(count := data.ncon)
        if view is None:  # Contacts always start at the same address, so a view stays valid.
            view = self._pair_views[count] = data.contact.geom
        if (pairs := view.tobytes()) == self._harmless or (self._hit and self.config.latch):
            return
        if not (candidates := self._candidates(state)):
            self._harmless = pairs
        elif hit := self._strong_enough(state, candidates):
            self._note(hit)

    def _note(self, hit: str) -> None:
        # Held for one message period, so that a brief knock between two messages is told.
        self._hit, self._hold = hit, 1 / self.config.rate_hz

    def _report(self, state: State) -> str:
        if self._hit:
            return self._hit
        state.update_contacts()
        if not self._candidates(state):
            return ""
        state.update_forces()
        return self._strong_enough(state, self._candidates(state))

    def _strong_enough(self, state: State, candidates: list[tuple[int, str]]) -> str:
        """The first obstacle whose contacts together push hard enough."""
        force, totals = np.empty(6), dict[str, float]()
        for index, obstacle in candidates:
            if state.data.contact.efc_address[index] >= 0:
                mujoco.mj_contactForce(state.model, state.data, index, force)
                totals[obstacle] = totals.get(obstacle, 0.0) + force[0]
        return next((name for name, total in totals.items() if total >= self.config.min_force), "")

    def _candidates(self, state: State) -> list[tuple[int, str]]:
        """The contacts that would count, each with what is touched."""
        contacts, found = state.data.contact, []
        pairs = contacts.geom
        own = self._watched[pairs]
        for index in np.flatnonzero(own[:, 0] != own[:, 1]).tolist():
            side = int(own[index, 0])
            if (other := int(pairs[index, side])) < 0:
                other = -1 - int(contacts.flex[index, side])
            if obstacle := self._named(state, other):
                found.append((index, obstacle))
        return found

    def _overlapping(self, state: State) -> Iterator[str]:
        found = self._overlaps.find(state, lambda geom: bool(self._named(state, geom)))
        return (self._named(state, geom) for geom in found)

    def _named(self, state: State, other: int) -> str:
        if other not in self._obstacles:
            self._obstacles[other] = self._obstacle(state.model, other)
        return self._obstacles[other]

    def _obstacle(self, model: mujoco.MjModel, geom: int) -> str:
        """What to call a geom that is touched, or "" if that does not count. Flex n is -1 - n."""
        if geom < 0:
            body, owner = 0, mujoco.mj_id2name(model, mujoco.mjtObj.mjOBJ_FLEX, -1 - geom) or "flex"
            full = [owner]
        else:
            body = model.geom_bodyid[geom]
            owner = model.body(body).name
            full = [name for name in (model.geom(geom).name, owner) if name]
        entity, slash, _ = owner.partition("/")
        names = [*full, *(name.rpartition("/")[2] for name in full), entity]
        config = self.config
        ignored = any(n in config.ignore or n.startswith(config.ignore_prefixes) for n in names)
        if ignored or model.body_rootid[body] == self._root:
            return ""
        return str(entity if slash else full[0] if full else f"geom {geom}")
