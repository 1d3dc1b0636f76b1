"""The action `entity_navigate`."""

import math
import posixpath
from typing import TYPE_CHECKING, Any

import numpy as np

from roqsim.errors import InputError, NotFoundError
from roqsim.geometry import Pose
from scenario_execution_roqsim.action_base import Action, FailedError, pose_from, refuse_negative
from scenario_execution_roqsim.client import Request
from scenario_execution_roqsim.measuring.measurements import Leg

if TYPE_CHECKING:
    from scenario_execution_roqsim.navigation.goals import Belief, GoalSender, Progress

# Simulated seconds: for the stack to offer its action, and by default for a goal and for each metre.
_CONNECT, _PER_GOAL, _PER_METRE = 60.0, 60.0, 5.0
_PLAN_POINTS = 200


class EntityNavigate(Action):
    def execute(
        self,
        entity: str,
        distance: float,
        duration: float,
        at_once: bool,
        may_collide: bool,
        pose: Any = None,
    ) -> None:
        self._tolerance, self._time_allowed = distance, duration
        self._end_on_arrival, self._allow_collisions = at_once, may_collide
        self.start(self._navigate(entity, pose_from(pose) if self.is_given("pose") else None))

    def _defaults(self, entity: str, goal: Pose | None) -> tuple[str, Pose]:
        course = self.trial.course if self.trial else None
        if goal is None and course and course.route:
            goal = Pose.at(*course.route.goal[:2], yaw=course.route.goal[2])
        if goal is None:
            raise InputError("give a `pose`, or run the scenario in a campaign that has `goals`")
        if not self.node:
            raise InputError(
                "this action needs ROS: give the campaign a `stack`, or set ROQSIM_ROS=1"
            )
        return entity or (course.robot if course else "robot"), goal

    def _navigate(self, entity: str, goal: Pose | None) -> Request[None]:
        from scenario_execution_roqsim.navigation import goals

        refuse_negative(distance=self._tolerance, duration=self._time_allowed)
        entity, goal = self._defaults(entity, goal)
        # A stack works in the namespace of its robot's transforms.
        namespace = posixpath.dirname(
            self.client.topic((yield from self.endpoint(entity, "tf", "drive")))
        )
        trial = self.trial
        sender = goals.sender(
            self.node, namespace, trial.goal_topic if trial else "", trial.senders if trial else {}
        )
        self._plans = goals.plans(self.node, posixpath.join(namespace, "plan"))
        asked, _ = yield from self.client.locate(entity)
        while not sender.is_ready:
            if (yield from self.client.locate(entity))[0] > asked + _CONNECT:
                raise InputError(f"no stack has taken goals for {entity!r} within {_CONNECT:g} s")
            yield
        try:
            yield from self._follow(sender, entity, goal)
        finally:
            sender.cancel()
            self._plans.close()

    def _base(self, entity: str) -> Request[str]:
        """The link whose pose a stack estimates."""
        try:
            yield from self.client.locate(f"{entity}/base_link")
        except NotFoundError:
            return entity
        return f"{entity}/base_link"

    def _follow(self, sender: "GoalSender", entity: str, goal: Pose) -> Request[None]:
        base = yield from self._base(entity)
        began, pose = yield from self.client.locate(base)
        journey = _Journey(self, entity, pose, goal)
        distance = journey.leg.shortest or math.dist(pose.position[:2], goal.position[:2])
        allowed = self._time_allowed or _PER_GOAL + _PER_METRE * distance
        sender.send(goal, round(began * 1e9))
        while True:
            yield
            now, pose = yield from self.client.locate(base)
            progress = sender.progress()
            journey.update(now, now - began, pose, progress, self._plans.take())
            if self._has_arrived(journey, sender, progress):
                return journey.finish()
            if now - began >= allowed - 1e-9:
                away = f"{journey.leg.error:.2f} m from its goal"
                raise FailedError(f"{entity} is still {away} after {allowed:.4g} s", "timeout")

    def _has_arrived(self, journey: "_Journey", sender: "GoalSender", progress: "Progress") -> bool:
        """Raises FailedError if it never will."""
        if journey.hit and not self._allow_collisions:
            raise FailedError(f"{journey.entity} hit {journey.hit}", "collision")
        away = f"{journey.leg.error:.2f} m from it"
        near = journey.leg.error <= self._tolerance
        if near and (
            progress.ended == "succeeded" or self._end_on_arrival or not sender.judges_arrival
        ):
            return True
        if progress.ended == "succeeded":
            message = f"the stack reports that the goal is reached, but {journey.entity} is {away}"
            raise FailedError(message, "wrong place")
        if progress.ended:
            detail = f" ({progress.detail})" if progress.detail else ""
            message = f"the goal was {progress.ended}{detail}, with {journey.entity} {away}"
            raise FailedError(message, progress.ended + detail)
        return False


class _Journey:
    """Keeps a Leg up to date. Outside a campaign nothing is measured but the distance to the goal."""

    def __init__(self, action: Action, entity: str, start: Pose, goal: Pose) -> None:
        self.entity, self.hit = entity, ""
        self.leg = Leg((*goal.position[:2], goal.yaw), None)
        self.leg.error = math.dist(start.position[:2], goal.position[:2])
        self._truth: list[tuple[float, float, float]] = []
        self._measurements = action.trial.measurements if action.trial else None
        if action.trial:
            action.trial.measurements.update()
            self._meter = meter = action.trial.measurements.robots[entity]
            self._before = meter.driven, meter.turned, meter.collisions.count
            self.leg.shortest = action.trial.course.shortest(entity, start.position, goal.position)
            meter.legs.append(self.leg)
            x, y, _ = self.leg.goal
            action.trial.measurements.note("goal", f"the goal ({x:g}, {y:g}) was sent", meter.place)

    def update(
        self, now: float, seconds: float, pose: Pose, progress: "Progress", plan: Any
    ) -> None:
        leg, (x, y, _) = self.leg, pose.position
        leg.seconds, leg.error = seconds, math.dist((x, y), leg.goal[:2])
        if not self._measurements:
            return
        meter, (driven, turned, collisions) = self._meter, self._before
        leg.driven, leg.turned = meter.driven - driven, meter.turned - turned
        self.hit = meter.last_hit if meter.collisions.count > collisions else ""
        self._truth = [*self._truth[-20:], (now, x, y)]
        if progress.belief:
            self._compare(progress.belief)
        if progress.recoveries is not None:
            if progress.recoveries > (leg.recoveries or 0):
                self._measurements.note("recovery", f"recovery {progress.recoveries}", (x, y))
            leg.recoveries = progress.recoveries
        if plan and not leg.plan:
            from roqsim_ros_bridge.topics.paths import path_points

            points = path_points(plan).round(2).tolist()
            leg.plan = points[:: len(points) // _PLAN_POINTS + 1] + points[-1:]

    def _compare(self, belief: "Belief") -> None:
        times, xs, ys = zip(*self._truth, strict=True)
        if times[0] <= belief.time <= times[-1]:
            truth = np.interp(belief.time, times, xs), np.interp(belief.time, times, ys)
            self.leg.localization_errors.append(math.dist(truth, belief[1:]))

    def finish(self) -> None:
        self.leg.reached = True
        if self._measurements:
            self._measurements.update()
            self.leg.driven = self._meter.driven - self._before[0]
