"""Requests of simulation_interfaces, in whichever field layout is installed."""

from geometry_msgs.msg import Point
from simulation_interfaces import srv


def with_resource(request, field, uri, text):
    resource = getattr(request, field, request)
    resource.uri, resource.resource_string = str(uri), text
    return request


def load_request(uri="", text="", **flags):
    return with_resource(srv.LoadWorld.Request(**flags), "world_resource", uri, text)


def spawn_request(
    uri="", text="", at=(0.0, -2.0, 0.0), frame="", kind=srv.SpawnEntity.Request, **fields
):
    request = with_resource(kind(**fields), "entity_resource", uri, text)
    request.initial_pose.header.frame_id = frame
    request.initial_pose.pose.position = Point(x=at[0], y=at[1], z=at[2])
    return request


def move_request(entity, position=(0.0, 0.0, 1.0), velocity=0.0, frame=""):
    request = srv.SetEntityState.Request(entity=entity)
    request.state.header.frame_id = frame
    request.state.pose.position = Point(x=position[0], y=position[1], z=position[2])
    request.state.twist.linear.x = velocity
    if hasattr(request, "set_pose"):
        request.set_pose = request.set_twist = request.set_acceleration = True
    return request
