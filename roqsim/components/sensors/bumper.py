"""A switch that closes when part of a link touches something."""

import re
from collections.abc import Callable, Iterator

import mujoco
import numpy as np
from numpy.typing import NDArray

from roqsim.components.common.force_sensor import ForceSensor, ForceSensorConfig, Reading
from roqsim.core.component_info import ComponentInfo
from roqsim.core.config import Rate, key
from roqsim.core.endpoints import Output
from roqsim.core.pieces import whole_name
from roqsim.core.scope import Scope
from roqsim.errors import InputError
from roqsim.geometry import ZERO, Vec3, vec3
from roqsim.messages import Wrench
from roqsim.physics.state import State

# A collision geom of a URDF or SDF link has the link's name, and perhaps this after it.
_FURTHER_SHAPE = re.compile(r"_collision(_\d+)?$")


class BumperConfig(ForceSensorConfig):
    geoms: tuple[str, ...] = key((), "The geoms that feel; by default all those of the link.")
    rate_hz: Rate = key(50.0, "Messages per simulated second.")


class Bumper(ForceSensor[BumperConfig]):
    """Whether a link has touched anything since the last message, on a topic with the component's name.

    The ground counts too. `NAME/wrench` has what the contacts exert on the link. To find out whether a
    robot has crashed and into what, use a `contact_monitor`.
    """

    config_type = BumperConfig

    def bind(self, scope: Scope) -> None:
        config, model = self.config, scope.model
        link = config.body or config.site
        self._mount_at(scope, link)
        names = {geom: whole_name(name) for name, geom in scope.ids("geom").items()}
        if config.geoms:
            chosen = {names[scope.id("geom", name)] for name in config.geoms}
            geoms = [geom for geom, name in names.items() if name in chosen]
        else:
            geoms = _geoms_of(scope, link, names)
        self._feels = np.zeros(model.ngeom + 1, bool)  # A flex is geom -1.
        self._feels[geoms] = (model.geom_contype | model.geom_conaffinity)[geoms]
        if not self._feels.any():
            raise InputError(f"{', '.join(config.geoms) or link or 'the root'} has nothing solid")
        self._views: dict[int, NDArray[np.int32]] = {}
        self._pairs, self._touching = b"", False

    def describe(self) -> ComponentInfo:
        return self._info("bumper")

    def endpoints(self) -> Iterator[Output]:
        label, rate = self.label, self.config.rate_hz
        yield Output("pressed", bool, label, rate, self._pressed, reader=self._reader)
        wrench = self._wrench
        yield Output(
            "contact_wrench", Wrench, f"{label}/wrench", rate, wrench, reader=lambda: wrench
        )
        yield from self.mount.outputs()

    def _after_step(self, state: State) -> None:
        """Most steps have the same contacts as the last, and that is quick to see."""
        pairs = self._views.get(count := state.data.ncon)
        if pairs is None:  # Contacts always start at the same address, so a view stays valid.
            pairs = self._views[count] = state.data.contact.geom
        if (packed := pairs.tobytes()) != self._pairs:
            self._pairs, self._touching = packed, bool(self._contacts(state))
        if self._touching:
            self._touched = self._step + 1
        super()._after_step(state)

    def _contacts(self, state: State) -> list[tuple[int, int]]:
        """The index of each, and 1 if the link is its second geom or else -1."""
        own = self._feels[state.data.contact.geom]
        found = np.flatnonzero(own[:, 0] != own[:, 1]).tolist()
        return [(index, 1 if own[index, 1] else -1) for index in found]

    def _load(self, state: State) -> tuple[NDArray[np.float64], Vec3]:
        load, local, contacts = np.zeros(6), np.empty(6), state.data.contact
        for index, sign in self._contacts(state):
            mujoco.mj_contactForce(state.model, state.data, index, local)
            force, torque = sign * local.reshape(2, 3) @ contacts.frame[index].reshape(3, 3)
            load += np.concatenate((torque + np.cross(contacts.pos[index], force), force))
        return load, ZERO

    def _pressed(self, state: State) -> bool:
        return self._pressed_since(self._last[0], state)

    def _pressed_since(self, step: float, state: State) -> bool:
        if step < self._touched <= state.step:
            return True
        if self._newest[0] == state.step:
            return False
        state.update_contacts()
        return bool(self._contacts(state))

    def _reader(self) -> Callable[[State], bool]:
        """For a listener at another rate."""
        last: int | None = None

        def read(state: State) -> bool:
            nonlocal last
            since = self._last[0] if last is None or last >= state.step else last
            last = state.step
            return self._pressed_since(since, state)

        return read

    def _wrench(self, state: State) -> Wrench:
        return self._wrench_of(self._reading(state), state)

    def _wrench_of(self, reading: Reading, state: State) -> Wrench:
        return Wrench(state.stamp, self.mount.frame_id, vec3(reading[1:4]), vec3(reading[4:7]))

    def replay(self, state: State, before: Reading, now: Reading) -> dict[str, object]:
        return {"pressed": now[7] > before[0], "contact_wrench": self._wrench_of(now, state)}


def _geoms_of(scope: Scope, link: str | None, names: dict[int, str]) -> list[int]:
    """Links that are fixed to each other share a body, and the names of its geoms tell them apart."""
    body, edges = scope.frame(link).body, scope.entity.links if scope.entity else ()
    fused = {edge.child for edge in edges if edge.child not in scope.ids("body")}

    def owner(geom: int) -> str | None:
        name = names.get(geom, "")
        return next((n for n in (name, _FURTHER_SHAPE.sub("", name)) if n in fused), None)

    wanted = link if link in fused else None
    return [
        g for g in np.flatnonzero(scope.model.geom_bodyid == body).tolist() if owner(g) == wanted
    ]
