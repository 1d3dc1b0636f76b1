"""What a robot's model offers to controllers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from roqsim.control.axes import actuators_by_joint
from roqsim.control.joints import Joints
from roqsim.core.assembly import scope_of
from roqsim.core.config import Config
from roqsim.core.plan import ComponentPlan, EntityPlan
from roqsim.core.scope import Scope
from roqsim.core.servos import Law, servo
from roqsim.description.control import Control, System

QUANTITIES: tuple[str, ...] = ("position", "velocity", "effort")


class Tyre(NamedTuple):
    """A wheel's place in the root link, and its size."""

    x: float
    y: float
    radius: float


@dataclass(frozen=True)
class Hardware:
    """`motors` has the control law of each joint that the manager looks after, and `actuators` its name.

    `joints` are all that move, `base_links` the root and the links that are fixed to it, and `labels`
    those of the robot's other components. `imus` has each IMU's config, by the name of the sensor.
    """

    control: Control
    motors: Mapping[str, Law]
    actuators: Mapping[str, str]
    joints: tuple[str, ...]
    tyres: Mapping[str, Tyre]
    base_links: tuple[str, ...]
    labels: frozenset[str]
    imus: Mapping[str, Config]

    def interfaces(self, kind: str) -> list[str]:
        """The `commands` or the `states`, each as `NAME/INTERFACE`."""
        return [name for system in self.control.systems for name in interfaces_of(system, kind)]


def interfaces_of(system: System, kind: str) -> list[str]:
    listed = system.commands if kind == "commands" else system.states
    return [f"{name}/{interface}" for name, each in listed.items() for interface in each]


def survey(entity: EntityPlan, control: Control, others: Iterable[ComponentPlan]) -> Hardware:
    """A model without <ros2_control> tags offers every interface that its actuators can serve."""
    scope = scope_of(entity.spec)
    actuators = {j: a for j, a in actuators_by_joint(scope).items() if j not in control.driven}
    motors = {joint: servo(scope, name).law for joint, name in actuators.items()}
    joints = tuple(Joints(scope).names)
    offered = {n: QUANTITIES[2:] if law == "effort" else QUANTITIES for n, law in motors.items()}
    whole = System(entity.model_name, "system", "", offered, dict.fromkeys(joints, QUANTITIES))
    systems = [
        system._replace(commands={n: each for n, each in system.commands.items() if n in motors})
        for system in control.systems or [whole]
    ]
    fixed = [str(entity.spec.worldbody.first_body().name)]
    for link in entity.links:
        if link.fixed and link.parent in fixed:
            fixed.append(link.child)
    configs = {plan.label: plan.config for plan in others}
    imus = {name: configs[label] for name, label in control.imus.items() if label in configs}
    return Hardware(
        replace(control, systems=systems),
        motors,
        actuators,
        joints,
        {joint: _tyre(scope, joint) for joint, law in motors.items() if law == "velocity"},
        tuple(fixed),
        frozenset(configs),
        configs | imus,
    )


def _tyre(scope: Scope, joint: str) -> Tyre:
    model = scope.model
    body = int(model.jnt_bodyid[scope.id("joint", joint)])
    solid = (model.geom_bodyid == body) & ((model.geom_contype | model.geom_conaffinity) != 0)
    x, y, _ = scope.rest_pose(body).position
    return Tyre(x, y, float(model.geom_size[solid, 0].max(initial=0.0)))
