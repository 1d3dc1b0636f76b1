"""Finding entities, and reading and setting their state."""

from typing import Any

from geometry_msgs.msg import Accel, Twist
from simulation_interfaces import msg
from simulation_interfaces.srv import SetEntityState

from roqsim import geometry
from roqsim.core import commands
from roqsim.core.catalog import EntityInfo
from roqsim.errors.refusals import InvalidPoseError, UnsupportedError
from roqsim.messages import EntityState, from_ros
from roqsim_ros_bridge.services import fields
from roqsim_ros_bridge.services.server import Server, Services
from roqsim_ros_bridge.topics import to_ros

SERVICES = Services()


def _state(server: Server, state: EntityState) -> Any:
    twist, acceleration = state.twist, state.acceleration
    return msg.EntityState(
        header=to_ros.header(state.stamp, server.world_frame),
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
    response.states = [_state(server, state) for state in states.values()]


@SERVICES.add("GetEntityState", "ENTITY_STATE_GETTING")
async def get_state(server: Server, request: Any, response: Any) -> None:
    response.state = _state(server, await server.call(commands.GetEntityState(request.entity)))


@SERVICES.add(
    "SetEntityState",
    "ENTITY_STATE_SETTING",
    codes={InvalidPoseError: getattr(SetEntityState.Response, "INVALID_POSE", 101)},
)
async def set_state(server: Server, request: Any, _: Any) -> None:
    state = request.state
    flags = [getattr(request, f"set_{part}", False) for part in ("pose", "twist", "acceleration")]
    # 1.x has no flags and sets everything. A client written for 1.x expects that of 2.x too.
    pose, twist, acceleration = flags if any(flags) else (True, True, True)
    await server.call(
        commands.SetEntityState(
            request.entity,
            from_ros.pose(state.pose) if pose else None,
            from_ros.twist(state.twist) if twist else None,
            server.frame(state.header),
            acceleration and from_ros.twist(state.acceleration) != geometry.Twist(),
        )
    )
    if not (pose or twist):
        raise UnsupportedError("an acceleration cannot be set; set the pose or the twist")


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
