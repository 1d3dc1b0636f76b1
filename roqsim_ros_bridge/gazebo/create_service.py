"""The service that `create` calls."""

from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from simulation_interfaces.msg import Result
from simulation_interfaces.srv import SpawnEntity

from roqsim.core.commands import Commander
from roqsim.messages import from_ros
from roqsim.world.planning.creating import Create
from roqsim_ros_bridge.context.host import Host
from roqsim_ros_bridge.gazebo.names import CREATE_SERVICE
from roqsim_ros_bridge.services import fields
from roqsim_ros_bridge.services.server import failure


def serve(host: Host, node: Any, commander: Commander) -> None:
    async def create(request: Any, response: Any) -> Any:
        resource = fields.resource(request, "entity_resource")
        command = Create(
            model=resource.uri,
            text=resource.resource_string,
            name=request.name,
            allow_renaming=request.allow_renaming,
            namespace=request.entity_namespace,
            pose=from_ros.pose(request.initial_pose.pose),
        )
        response.result.result = Result.RESULT_OK
        try:
            response.entity_name = await host.wait(commander.submit(command))
        except Exception as error:
            response.result = failure(error, {})
        return response

    node.create_service(
        SpawnEntity, CREATE_SERVICE, create, callback_group=ReentrantCallbackGroup()
    )
