"""External loads: forces and torques that are held for a moment, and a wire that pulls."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from roqsim.core.commands import Body
from roqsim.core.scene import Scene
from roqsim.core.schedule import Schedule
from roqsim.geometry import ZERO, Pose, Vec3, cross, subtract, vec3
from roqsim.physics.state import Frame, State

HOLD = Fraction(12, 100)  # Simulated seconds.


@dataclass
class _Load:
    """`owner` distinguishes the entity from a later one of the same name."""

    body: Body
    owner: object
    frame: Frame
    vector: Vec3 = ZERO
    steps_left: int = 0


class Loads:
    """Loads are applied at every step while there are any, and otherwise cost nothing."""

    def __init__(self) -> None:
        self._forces: dict[Body, _Load] = {}
        self._torques: dict[Body, _Load] = {}
        self._wire: _Load | None = None
        self._stiffness = 0.0
        self._written: list[_Load] = []
        self._stop: Callable[[], None] | None = None

    def bind(self, scene: Scene, state: State, schedule: Schedule[Any]) -> None:
        """Move to a new scene and its controllers' schedule. Loads on what has gone are dropped."""
        self._scene, self._state, self._schedule, self._stop = scene, state, schedule, None

        def stays(load: _Load) -> bool:
            if found := scene.entities.get(load.body.entity) is load.owner:
                load.frame = Frame(scene.body(load.body), load.frame.offset)
            return found

        self._forces = {body: load for body, load in self._forces.items() if stays(load)}
        self._torques = {body: load for body, load in self._torques.items() if stays(load)}
        self._written = list(filter(stays, self._written))
        if self._wire and not stays(self._wire):
            self._wire = None
        self._start()

    def clear(self) -> None:
        self._forces, self._torques, self._wire = {}, {}, None

    def push(self, body: Body, point: Vec3, per_kg: Vec3) -> None:
        load = self._forces[body] = self._load(body, point)
        model = self._state.model
        link = model.body_weldid == model.body_weldid[load.frame.body]
        load.vector = vec3(model.body_mass[link].sum() * np.array(per_kg))
        self._start()

    def turn(self, body: Body, torque: Vec3) -> None:
        load = self._torques[body] = self._load(body, ZERO)
        load.vector = torque
        self._start()

    def attach(self, body: Body | None, point: Vec3) -> None:
        self._wire, self._stiffness = self._load(body, point) if body else None, 0.0

    def drag(self, stiffness: float, target: Vec3) -> None:
        if self._wire:
            self._stiffness, self._wire.vector = stiffness, target
            self._start()

    def _load(self, body: Body, point: Vec3) -> _Load:
        index, state = self._scene.body(body), self._state
        offset = Pose(Pose(point).relative_to(state.body_pose(index)).position)
        owner = self._scene.entities.get(body.entity)
        return _Load(body, owner, Frame(index, offset), ZERO, math.ceil(HOLD / state.timestep))

    @property
    def _busy(self) -> bool:
        return bool(
            self._forces or self._torques or self._written or (self._wire and self._stiffness)
        )

    def _start(self) -> None:
        if self._busy and not self._stop:
            task = self._act  # The schedule knows a task by its identity.
            self._stop = self._schedule.add([Fraction(1)], task, self._state.step)

    def _act(self, state: State, dt: float) -> None:
        applied = state.data.xfrc_applied
        for load in self._written:
            applied[load.frame.body] = 0.0
        self._written = [*self._forces.values(), *self._torques.values()]
        for load in self._forces.values():
            _add_force(state, load.frame, load.vector)
        for load in self._torques.values():
            applied[load.frame.body, 3:] += load.vector
        for load in self._written:
            load.steps_left -= 1
        self._forces = {body: load for body, load in self._forces.items() if load.steps_left}
        self._torques = {body: load for body, load in self._torques.items() if load.steps_left}
        if (wire := self._wire) and self._stiffness:
            _add_force(state, wire.frame, _tension(state, wire, self._stiffness, dt))
            self._written.append(wire)
        if self._stop and not self._busy:
            self._stop()
            self._stop = None


def _add_force(state: State, frame: Frame, force: Vec3) -> None:
    lever = subtract(state.pose(frame).position, vec3(state.data.xipos[frame.body]))
    state.data.xfrc_applied[frame.body] += force + cross(lever, force)


def _tension(state: State, wire: _Load, stiffness: float, dt: float) -> Vec3:
    """A critically damped spring, which is softened if it would make a light link unstable."""
    model, body = state.model, wire.frame.body
    point = np.array(state.pose(wire.frame).position)
    lever = point - state.data.xipos[body]
    shift, spin = model.body_invweight0[body]
    # The weights are means over three axes, and the softest axis decides.
    mobility = 3 * (shift + spin * lever.dot(lever))
    if mobility <= 0:
        return ZERO
    mass = model.body_subtreemass[model.body_rootid[body]]
    spring = min(stiffness * mass, 0.25 / (mobility * dt * dt))
    damper = min(2 * math.sqrt(spring * mass), 0.5 / (mobility * dt))
    return vec3(spring * (wire.vector - point) - damper * np.array(state.twist(wire.frame).linear))
