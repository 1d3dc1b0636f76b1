"""Faults: numbers of the model that can be switched while it runs."""

import fnmatch
from collections.abc import Iterator, Sequence
from typing import Any, Literal, Self

import mujoco
import numpy as np
from pydantic import model_validator

from roqsim.core.component import Component, ProducerConfig
from roqsim.core.component_info import ComponentInfo
from roqsim.core.config import Config, Rate, key
from roqsim.core.endpoints import Endpoint, Output, Service
from roqsim.core.pieces import further_pieces, whole_name
from roqsim.core.plan import LEAST_FRICTION
from roqsim.core.scope import Scope
from roqsim.errors import InputError, NotFoundError
from roqsim.messages import Answer
from roqsim.physics import fitting
from roqsim.physics.snapshot import INTEGRATION
from roqsim.physics.state import State

Verdict = Literal["landed", "no_effect", "untested"]
Field = Literal[
    "geom_friction", "geom_contype", "geom_conaffinity", "actuator_forcerange", "body_mass"
]


class Change(Config):
    field: Field = key(..., "The array of MuJoCo's model to change.")
    select: tuple[str, ...] = key(
        (), "Names of its geoms, actuators or bodies; `*` matches any text."
    )
    bodies: tuple[str, ...] = key((), "Or: those of these bodies.")
    entity: str | None = key(None, "Or: those of this entity.")
    to: float | tuple[float, ...] = key(..., "The value. One force is a limit in both directions.")

    @model_validator(mode="after")
    def _sound(self) -> Self:
        if sum(map(bool, (self.select, self.bodies, self.entity))) != 1:
            raise ValueError("give one of `select`, `bodies` and `entity`")
        values = self.values
        if self.field == "geom_friction":
            valid, form = 1 <= len(values) <= 3 and min(values) >= 0, "1 to 3 numbers of 0 or more"
        elif self.field == "actuator_forcerange":
            valid, form = len(values) == 2 and values[0] <= values[1], "a limit, or [low, high]"
        elif self.field == "body_mass":
            valid, form = len(values) == 1 and values[0] > 0, "a mass above 0"
        else:
            valid = len(values) == 1 and values[0] % 1 == 0 and 0 <= values[0] < 2**31
            form = "a bit mask"
        if not valid:
            raise ValueError(f"`to` must be {form} for {self.field}")
        return self

    @property
    def kind(self) -> str:
        return self.field.partition("_")[0]

    @property
    def values(self) -> tuple[float, ...]:
        if isinstance(self.to, tuple):
            return self.to
        return (-self.to, self.to) if self.field == "actuator_forcerange" else (self.to,)


class ModelOverrideConfig(ProducerConfig):
    overrides: tuple[Change, ...] = key(..., "What changes while it is active.", min_length=1)
    active: bool = key(False, "Start with the fault in force.")
    rate_hz: Rate = key(10.0, "Rate of its two topics.")


class ModelOverride(Component[ModelOverrideConfig]):
    """A fault with a switch, which reports whether it `landed`, had `no_effect` or is `untested`.

    Friction and collision masks act through contacts, and the other geom's value can win there.
    So they have landed only if the present contacts differ for it, and are untested without any.
    """

    config_type = ModelOverrideConfig
    control_rate_hz = 10.0

    def __init__(self, config: ModelOverrideConfig, label: str) -> None:
        super().__init__(config, label)
        self._targets: list[tuple[Change, list[int]]] = []

    def bind(self, scope: Scope) -> None:
        if scope.replay:  # Its outputs were recorded, and its targets may have been deleted.
            return
        # Names must match at first. Later, their entity may have been deleted.
        strict = not self._targets
        changes = [change for change, _ in self._targets] or [
            _spelt_out(change, scope) for change in self.config.overrides
        ]
        self._targets = [(change, _select(change, scope, strict)) for change in changes]
        self._other: mujoco.MjModel | None = None

    def describe(self) -> ComponentInfo:
        return ComponentInfo("fault")

    def endpoints(self) -> Iterator[Endpoint]:
        label, rate = self.label, self.config.rate_hz
        yield Service("override", bool, f"{label}/override", self._switch)
        yield Output(
            "override_state", bool, f"{label}/override_state", rate, lambda _: self._active
        )
        yield Output(
            "override_verified", str, f"{label}/override_verified", rate, lambda _: self._verdict
        )

    def reset(self, state: State) -> None:
        self._active = False
        self._verdict: Verdict = "untested"
        self._other = None
        if self.config.active:
            self._switch(state, True)

    def memory(self) -> Sequence[float | str]:
        return self._active, self._verdict

    def recall(self, memory: Sequence[Any]) -> None:
        active, self._verdict = memory
        self._active = bool(active)

    def control(self, state: State, dt: float) -> None:
        if self._verdict == "untested" and self._active:
            self._other = self._other or state.model_without(self)
            self._verdict = self._verify(state, self._other)

    def _switch(self, state: State, active: bool) -> Answer:
        if active == self._active:
            return Answer(False, "no_effect")
        before = state.model
        state.adjust(self, self._apply if active else None)
        self._active, self._other = active, None
        self._verdict = self._verify(state, before)
        return Answer(self._verdict != "no_effect", self._verdict)

    def _apply(self, model: mujoco.MjModel) -> None:
        for change, ids in self._targets:
            array, values = getattr(model, change.field), change.values
            if change.field == "body_mass":
                model.body_inertia[ids] *= values[0] / np.maximum(array[ids], 1e-12)[:, None]
            if array.ndim == 1:
                array[ids] = values[0]
            else:
                array[ids, : len(values)] = values
            if change.field == "geom_friction":
                array[ids, 0] = max(values[0], LEAST_FRICTION)
            elif change.field == "actuator_forcerange":
                model.actuator_forcelimited[ids] = True
            elif change.field == "body_mass":
                mujoco.mj_setConst(model, mujoco.MjData(model))
                fitting.stiffen_wheels(model)
            else:  # Each body has the union of its geoms' masks.
                masks = getattr(model, change.field.replace("geom", "body"))
                masks[:] = 0
                np.bitwise_or.at(masks, model.geom_bodyid, array)

    def _verify(self, state: State, other: mujoco.MjModel) -> Verdict:
        """Whether the present model acts differently from `other`."""
        geoms: list[int] = []
        for change, ids in self._targets:
            old, new = (getattr(model, change.field)[ids] for model in (other, state.model))
            unlimited = change.kind == "actuator" and not np.array_equal(
                other.actuator_forcelimited[ids], state.model.actuator_forcelimited[ids]
            )
            if unlimited or not np.array_equal(old, new):
                if change.kind != "geom":
                    return "landed"
                geoms += ids
        if not geoms:
            return "no_effect"
        without, within = (_contacts(model, state, geoms) for model in (other, state.model))
        return "landed" if without != within else "no_effect" if within else "untested"


def _contacts(model: mujoco.MjModel, state: State, geoms: list[int]) -> set[tuple[float, ...]]:
    """The pairs that `geoms` are part of, each with the friction that acts in it."""
    data = mujoco.MjData(model)
    mujoco.mj_copyState(model, state.data, data, INTEGRATION)
    mujoco.mj_fwdPosition(model, data)
    touching = (contact for contact in data.contact if set(contact.geom).intersection(geoms))
    return {(*contact.geom, *contact.friction[: contact.dim - 1]) for contact in touching}


def _spelt_out(change: Change, scope: Scope) -> Change:
    """With full names in place of bare ones, which a later spawn could make ambiguous."""
    if scope.entity:
        return change

    def full(kind: str, name: str) -> str:
        index = scope.frame(name).body if kind == "body" else scope.id(kind, name)
        return str(getattr(scope.model, kind)(index).name)

    select = tuple(name if "*" in name else full(change.kind, name) for name in change.select)
    bodies = tuple(full("body", name) for name in change.bodies)
    return change.model_copy(update={"select": select, "bodies": bodies})


def _select(change: Change, scope: Scope, strict: bool) -> list[int]:
    found: set[int] = set()
    for name in change.select or change.bodies or (change.entity or "",):
        try:
            found.update(_matching(change, name, scope))
        except InputError:
            if strict:
                raise
    if strict and not found:
        raise InputError(f"the selection for {change.field} has no {change.kind}")
    return sorted(found)


def _spellings(full: str) -> tuple[str, str]:
    """The names that a pattern can match. The pieces of a mesh go by the name of the whole."""
    whole = whole_name(full)
    return whole, whole.partition("/")[2]


def _matching(change: Change, name: str, scope: Scope) -> list[int]:
    model, kind = scope.model, change.kind
    if change.select and "*" not in name and kind == "geom":
        first, geoms = scope.id(kind, name), scope.names.all(kind)
        others = further_pieces(model.geom(first).name, geoms.__contains__)
        return [first, *map(geoms.__getitem__, others)]
    if change.select and "*" not in name:
        return [scope.frame(name).body if kind == "body" else scope.id(kind, name)]
    if change.select:
        ids = scope.ids(kind)
        matches = [
            i
            for full, i in ids.items()
            if any(fnmatch.fnmatchcase(n, name) for n in _spellings(full))
        ]
        if not matches:
            raise NotFoundError(kind, name, ids)
        return matches
    bodies = [scope.frame(name).body] if change.bodies else scope.entity_bodies(name)
    if kind == "body":
        return bodies
    if kind == "geom":
        return np.flatnonzero(np.isin(model.geom_bodyid, bodies)).tolist()
    carriers = {
        int(mujoco.mjtTrn.mjTRN_JOINT): model.jnt_bodyid,
        int(mujoco.mjtTrn.mjTRN_SITE): model.site_bodyid,
    }
    return [
        actuator
        for actuator, (transmission, target) in enumerate(
            zip(model.actuator_trntype.tolist(), model.actuator_trnid[:, 0], strict=True)
        )
        if transmission in carriers and carriers[transmission][target] in bodies
    ]
