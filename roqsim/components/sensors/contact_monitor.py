"""Whether an entity has hit something."""

import logging
from collections.abc import Iterator, Sequence

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.components.common.overlaps import Overlaps
from roqsim.core import shapes
from roqsim.core.component import Component, ProducerConfig
from roqsim.core.config import NonNegative, Rate, key
from roqsim.core.endpoints import Output
from roqsim.core.pieces import is_piece, whole_name
from roqsim.core.scope import Scope
from roqsim.errors import suggest
from roqsim.physics.state import State

_GROUND = "floor"
# The least cosine between the vertical and the normal of a contact with the ground.
_LEVEL = 0.7
# The least width of a slab or a ramp that counts as ground, and the height below which wheels reach, m.
_WIDE, _LOW = 0.25, 0.02

_log = logging.getLogger("roqsim")


class ContactMonitorConfig(ProducerConfig):
    body: str | None = key(None, "Link to watch, with all below it; the whole entity by default.")
    ignore: tuple[str, ...] = key(
        (_GROUND,), "Geoms, bodies and entities that it may touch. `floor` stands for the ground."
    )
    ignore_prefixes: tuple[str, ...] = key((), "The same, by the start of their names.")
    min_force: NonNegative = key(1.0, "Weaker contacts do not count, N.")
    latch: bool = key(True, "Stay true until the state is reset.")
    rate_hz: Rate = key(30.0, "Messages per simulated second.")


class ContactMonitor(Component[ContactMonitorConfig]):
    """Reports `collision`, and in `collision_with` what was hit. It looks at every physics step.

    Between two things that physics does not move there is no force, so there any overlap counts.
    The ground is a plane that faces up, or the top of a height field, of a fixed concave mesh or of
    something named `floor`. For the wheels and casters of a robot, it is also the top of any other fixed
    shape that is at least 25 cm wide.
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
        self._floors: set[int] = set()  # Obstacles whose top is ground.
        self._pieces: set[int] = set()  # The same, for pieces of meshes, whose overlaps count.
        self._slabs: set[int] = set()  # Obstacles whose top is ground for `_wheels`.
        self._wheels: set[int] | None = None
        entity = scope.entity
        self._drives = bool(entity and entity.kind == "robot" and entity.motion == "physics")
        self._overlaps = Overlaps(model, self._watched[:-1])
        self._static = bool(scope.entity and scope.entity.motion == "static")
        self._views: dict[int, tuple[NDArray[np.int32], NDArray[np.float64]]] = {}
        self._harmless, self._on_floors = b"", list[int]()
        self.after_step = self._after_step
        if not self._bound and "ignore" in self.config.model_fields_set:
            self._check_names(scope)
        self._bound = True

    def _check_names(self, scope: Scope) -> None:
        """Only a warning, since the thing may be spawned later."""
        full = [*scope.names.all("geom"), *scope.names.all("body")]
        known = {*full, *(name.rpartition("/")[2] for name in full), *scope.names.entities}
        for name in self.config.ignore:
            if name not in known and name != _GROUND:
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
        views = self._views.get(count := data.ncon)
        if views is None:  # Contacts always start at the same address, so a view stays valid.
            views = self._views[count] = data.contact.geom, data.contact.frame[:, 2]
        if self._hit and self.config.latch:
            return
        pairs, upward = views[0].tobytes(), views[1]
        if pairs == self._harmless and not (
            self._on_floors and any(abs(upward[index]) < _LEVEL for index in self._on_floors)
        ):
            return
        on_floors: list[int] = []
        if not (candidates := self._candidates(state, on_floors)):
            self._harmless, self._on_floors = pairs, on_floors
        elif hit := self._strong_enough(state, candidates):
            self._note(hit)

    def _note(self, hit: str) -> None:
        # Held for one message period, so that a brief contact between two messages is reported.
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

    def _candidates(
        self, state: State, on_floors: list[int] | None = None
    ) -> list[tuple[int, str]]:
        """The contacts that would count, each with what is touched.

        `on_floors` gets those that would count if they were not from below.
        """
        contacts, found = state.data.contact, []
        pairs = contacts.geom
        own = self._watched[pairs]
        for index in np.flatnonzero(own[:, 0] != own[:, 1]).tolist():
            side = int(own[index, 0])
            if (other := int(pairs[index, side])) < 0:
                other = -1 - int(contacts.flex[index, side])
            if not (obstacle := self._named(state, other)):
                continue
            ground = other in self._floors or other in self._pieces
            if other in self._slabs:
                ground = int(pairs[index, 1 - side]) in self._lowest_geoms(state)
            if not ground or contacts.frame[index, 2] * (1 - 2 * side) < _LEVEL:
                found.append((index, obstacle))
            elif on_floors is not None:
                on_floors.append(index)
        return found

    def _lowest_geoms(self, state: State) -> set[int]:
        """The geoms on which the robot stands, with its joints at their reference."""
        if self._wheels is None:
            model, data = state.model, mujoco.MjData(state.model)
            mujoco.mj_kinematics(model, data)
            solid = (model.geom_contype | model.geom_conaffinity) != 0
            own = np.flatnonzero(solid & (model.body_rootid[model.geom_bodyid] == self._root))
            up = data.xmat[self._root].reshape(3, 3).T[2:]
            bottoms = np.array([shapes.bounding_box(model, data, [int(g)], up)[0][0] for g in own])
            self._wheels = set(own[bottoms < bottoms.min() + _LOW].tolist())
        return self._wheels

    def _overlapping(self, state: State) -> Iterator[str]:
        found = self._overlaps.find(
            state, lambda geom: bool(self._named(state, geom)) and geom not in self._floors
        )
        return (self._named(state, geom) for geom in found)

    def _named(self, state: State, other: int) -> str:
        if other not in self._obstacles:
            self._obstacles[other] = self._obstacle(state, other)
        return self._obstacles[other]

    def _obstacle(self, state: State, geom: int) -> str:
        """What to call a geom that is touched, or "" if that does not count. Flex n is -1 - n."""
        model = state.model
        if geom < 0:
            body, owner = 0, mujoco.mj_id2name(model, mujoco.mjtObj.mjOBJ_FLEX, -1 - geom) or "flex"
            full = [owner]
        else:
            body = model.geom_bodyid[geom]
            owner = model.body(body).name
            full = [name for name in (whole_name(model.geom(geom).name), owner) if name]
        entity, slash, _ = owner.partition("/")
        names = [*full, *(name.rpartition("/")[2] for name in full), entity]
        config = self.config
        listed = set(config.ignore) - {_GROUND}
        ignored = any(n in listed or n.startswith(config.ignore_prefixes) for n in names)
        if ignored or model.body_rootid[body] == self._root:
            return ""
        if _GROUND in config.ignore:
            kind = model.geom_type[geom] if geom >= 0 else None
            if kind == mujoco.mjtGeom.mjGEOM_PLANE and state.data.geom_xmat[geom, 8] > _LEVEL:
                return ""
            if kind == mujoco.mjtGeom.mjGEOM_HFIELD or _GROUND in names:
                self._floors.add(geom)
            elif geom >= 0 and model.body_treeid[body] < 0 and is_piece(model, geom):
                self._pieces.add(geom)
            elif geom >= 0 and model.body_treeid[body] < 0 and self._drives:
                low, high = shapes.bounding_box(model, state.data, [geom], np.eye(3)[:2])
                self._slabs |= {geom} if (high - low).min() >= _WIDE else set()
        return str(entity if slash else full[0] if full else f"geom {geom}")
