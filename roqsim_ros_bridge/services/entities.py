"""Finding entities, and reading and setting their state."""

from typing import Any

from geometry_msgs.msg import Accel, Twist
from simulation_interfaces import msg
from simulation_interfaces.srv import SetEntityState

from roqsim.core import commands, geometry
from roqsim.core.catalog import EntityInfo
from roqsim.messages import EntityState
from roqsim.refusals import InvalidPoseError
from roqsim_ros_bridge import from_ros, to_ros
from roqsim_ros_bridge.services import fields
from roqsim_ros_bridge.services.server import Server, Services

SERVICES = Services()


def _state(state: EntityState) -> Any:
    twist, acceleration = state.twist, state.acceleration
    return msg.EntityState(
        header=to_ros.header(state.stamp, "world"),
        pose=to_ros.pose(state.pose),
        twist=Twist(linear=to_ros.vector(twist.linear), angular=to_ros.vector(twist.angular)),
        acceleration=Accel(
            linear=to_ros.vector(acceleration.linear), angular=to_ros.vector(acceleration.angular)
        ),
    )


@SERVICES.add(
    "GetEntities", "ENTITY_TAGS", "ENTITY_CATEGORIES", "ENTITY_BOUNDS_BOX", "ENTITY_BOUNDS_CONVEX"
)
async def get_entities(server: Server, request: Any, response: Any) -> None:
    response.entities = await server.call(
        commands.ListEntities(fields.entity_filter(request.filters))
    )


@SERVICES.add("GetEntitiesStates", "ENTITY_STATE_GETTING")
async def get_states(server: Server, request: Any, response: Any) -> None:
    states = await server.call(commands.GetEntityStates(fields.entity_filter(request.filters)))
    response.entities = list(states)
    response.states = [_state(state) for state in states.values()]


@SERVICES.add("GetEntityState", "ENTITY_STATE_GETTING")
async def get_state(server: Server, request: Any, response: Any) -> None:
    response.state = _state(await server.call(commands.GetEntityState(request.entity)))


@SERVICES.add(
    "SetEntityState",
    "ENTITY_STATE_SETTING",
    codes={InvalidPoseError: getattr(SetEntityState.Response, "INVALID_POSE", 101)},
)
async def set_state(server: Server, request: Any, response: Any) -> None:
    state = request.state
    # 1.x has no flags, and sets everything.
    pose, twist, acceleration = (
        getattr(request, f"set_{part}", True) for part in ("pose", "twist", "acceleration")
    )
    await server.call(
        commands.SetEntityState(
            request.entity,
            from_ros.pose(state.pose) if pose else None,
            from_ros.twist(state.twist) if twist else None,
            state.header.frame_id,
            acceleration and from_ros.twist(state.acceleration) != geometry.Twist(),
        )
    )
    if not (pose or twist):
        response.result.error_message = "nothing changed: set_pose and set_twist are both false"


@SERVICES.add("GetEntityInfo", "ENTITY_INFO_GETTING")
async def get_info(server: Server, request: Any, response: Any) -> None:
    info = await server.call(commands.GetEntityInfo(request.entity))
    response.info.category.category = fields.CATEGORY_CODES[info.category]
    response.info.description, response.info.tags = info.description, list(info.tags)


@SERVICES.add("SetEntityInfo", "ENTITY_INFO_SETTING")
async def set_info(server: Server, request: Any, _: Any) -> None:
    given = request.info
    info = EntityInfo(fields.category(given.category), given.description, tuple(given.tags))
    await server.call(commands.SetEntityInfo(request.entity, info))


@SERVICES.add("GetEntityBounds", "ENTITY_BOUNDS")
async def get_bounds(server: Server, request: Any, response: Any) -> None:
    response.bounds = fields.bounds(await server.call(commands.GetEntityBounds(request.entity)))
