"""The actions of `import osc.roqsim`. lib_osc/roqsim.osc declares their arguments."""

import contextlib
import math
from collections.abc import Callable
from typing import Any

from roqsim.control.kinematics import Planar
from roqsim.core import commands
from roqsim.errors import InputError, RoqsimError
from roqsim.geometry import Pose, Twist
from scenario_execution_roqsim.action_base import (
    Action,
    FailedError,
    member,
    pose_from,
    refuse_negative,
    unknown_instance,
)
from scenario_execution_roqsim.client import Request
from scenario_execution_roqsim.metrics import METRICS


class _DisplacementAction(Action):
    def watch(
        self, entities: list[str], reached: Callable[[Pose, Pose], bool], dwell: float, require: Any
    ) -> Request[None]:
        if not entities:
            raise InputError("`entities` is empty")
        _, starts = yield from self.poses(entities)
        quantifier = all if member(require) == "all" else any
        yield from self.wait_until(
            entities, lambda poses: quantifier(map(reached, starts, poses)), dwell
        )


class EntityMoved(_DisplacementAction):
    def execute(
        self, entities: list[str], threshold: float, mode: Any, dwell: float, require: Any
    ) -> None:
        along = member(mode)

        def reached(start: Pose, now: Pose) -> bool:
            if along in ("distance", "planar"):
                refuse_negative(threshold=threshold)
                axes = 3 if along == "distance" else 2
                return math.dist(start.position[:axes], now.position[:axes]) >= threshold
            axis = "xyz".index(along)
            moved = now.position[axis] - start.position[axis]
            return moved >= threshold if threshold >= 0 else moved <= threshold

        self.start(self.watch(entities, reached, dwell, require))


class EntityRotated(_DisplacementAction):
    def execute(self, entities: list[str], angle: float, dwell: float, require: Any) -> None:
        def reached(start: Pose, now: Pose) -> bool:
            if not 0 <= angle <= math.pi:
                raise InputError(f"`angle` must be from 0 to π rad, and is {angle:g}")
            w, *axis = now.relative_to(start).orientation
            return 2 * math.atan2(math.hypot(*axis), abs(w)) >= angle

        self.start(self.watch(entities, reached, dwell, require))


class EntityNear(Action):
    def execute(
        self, entity: str, distance: float, other: str, dwell: float, pose: Any = None
    ) -> None:
        place = pose_from(pose)

        def near(poses: list[Pose]) -> bool:
            refuse_negative(distance=distance)
            target = poses[1] if other else place
            return math.dist(poses[0].position[:2], target.position[:2]) <= distance

        self.start(self.wait_until([entity, other] if other else [entity], near, dwell))


class EntityTeleport(Action):
    def execute(self, entity: str, pose: Any = None) -> None:
        self.start(self._teleport(entity, pose_from(pose)))

    def _teleport(self, entity: str, pose: Pose) -> Request[None]:
        """At z = 0 the simulator puts only free bodies on the floor, so this does it for static ones."""
        x, y, z = pose.position
        upright = not any(pose.orientation[1:3])
        if z == 0 and upright and (bounds := (yield from self.client.bounds(entity))):
            pose = pose._replace(position=(x, y, -bounds.low[2]))
        yield from self.client.teleport(entity, pose)


class EntitySpawn(Action):
    def execute(self, entity: str, model: str, entity_namespace: str, pose: Any = None) -> None:
        place = pose_from(pose) if self.is_given("pose") else None
        request = commands.Spawn(model, entity, place, namespace=entity_namespace)
        self.start(self.client.spawn(request))


class EntityDelete(Action):
    def execute(self, entity: str) -> None:
        self.start(self.client.delete(entity))


class EntityDrive(Action):
    def execute(
        self, entity: str, linear: float, angular: float, lateral: float, duration: float
    ) -> None:
        self.start(
            self._drive(entity, Twist((linear, lateral, 0.0), (0.0, 0.0, angular)), duration)
        )

    def _drive(self, entity: str, twist: Twist, duration: float) -> Request[None]:
        refuse_negative(duration=duration)
        endpoint = yield from self.endpoint(entity, "cmd_vel", "drive")
        yield from self.client.connect(endpoint)
        now, _ = yield from self.client.locate(entity)
        end = now + duration - 1e-9 if duration > 0 else math.inf
        wanted = *twist.linear[:2], twist.angular[2]
        try:
            while now < end:
                if (allowed := self.client.drive(endpoint, twist)) and allowed != wanted:
                    _refuse_excess(entity, wanted, allowed)
                yield
                now, _ = yield from self.client.locate(entity)
        finally:
            with contextlib.suppress(RoqsimError):  # The robot, or the world, may be gone.
                self.client.drive(endpoint, Twist())


def _refuse_excess(entity: str, wanted: Planar, allowed: Planar) -> None:
    axes = zip(
        ("linear", "lateral", "angular"), wanted, allowed, ("m/s", "m/s", "rad/s"), strict=True
    )
    if excess := [
        f"`{name}` to {most:.4g} {unit}, not {asked:g}"
        for name, asked, most, unit in axes
        if abs(most) < 0.999 * abs(asked)
    ]:
        raise InputError(f"the drive of {entity!r} limits {' and '.join(excess)}")


class FailOnCollision(Action):
    def execute(self, entity: str) -> None:
        self.start(self._watch(entity))

    def _watch(self, entity: str) -> Request[None]:
        component = "contact_monitor; add `- contact_monitor: {}` to its components in the world"
        endpoint = yield from self.endpoint(entity, "collision_with", component)
        obstacle = yield from self.client.await_text(endpoint)
        raise FailedError(f"{entity} hit {obstacle}", "collision")


class SetModelOverride(Action):
    def execute(self, instance: str, active: bool, require_landed: bool) -> None:
        self.start(self._switch(instance, active, require_landed))

    def _switch(self, instance: str, active: bool, require_landed: bool) -> Request[None]:
        keys = yield from self.client.endpoints()
        known = [key.removesuffix("/override") for key in keys if key.endswith("/override")]
        matches = (
            [instance] if instance in known else [a for a in known if a.endswith(f".{instance}")]
        )
        if len(matches) != 1:
            raise unknown_instance(instance, known)
        answer = yield from self.client.switch(f"{matches[0]}/override", active)
        self.feedback_message = answer.message
        switching = f"switching {instance!r} {'on' if active else 'off'}"
        if require_landed and not answer.success:
            raise FailedError(f"{switching}: {answer.message}")

        def check_verdict(verdict: str) -> bool:
            if verdict == "no_effect":
                self.fail_scenario(f"{switching}: {verdict}")
            return verdict != "untested"

        if require_landed and active and answer.message == "untested":
            self.client.watch_text(f"{matches[0]}/override_verified", check_verdict)


class RecordMetric(Action):
    def execute(self, metric: str, value: float) -> None:
        self.start(self._record(metric, lambda: value))

    def _record(self, name: str, value: Callable[[], float]) -> Request[None]:
        yield from ()
        if not name or name in METRICS:
            raise InputError(f"{name!r} cannot be the name of a metric of your own")
        if self.trial:
            self.trial.measurements.own[name] = value()
        else:
            self.logger.info(f"{name} = {value():g}")


class RecordTime(RecordMetric):
    def setup(self, **kwargs: Any) -> None:
        super().setup(**kwargs)
        self._clock = kwargs.get("clock") or kwargs.get("sim_clock") or kwargs["host_clock"]

    def execute(self, metric: str) -> None:  # type: ignore[override]
        self.start(self._record(metric, lambda: round(self._clock.now(), 6)))
