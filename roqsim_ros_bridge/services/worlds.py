"""Loading and listing worlds, and their named poses."""

import logging
from typing import Any

from simulation_interfaces import msg

from roqsim.core import commands
from roqsim.core.catalog import Listing
from roqsim.errors import InputError, NotFoundError, refusals
from roqsim_ros_bridge.services import fields
from roqsim_ros_bridge.services.server import Codes, Server, Services
from roqsim_ros_bridge.topics import to_ros

SERVICES = Services()

# The result codes are numbers here, because early releases of the standard have none of these services.
_NO_WORLD: Codes = {refusals.NoWorldError: 101}
_LOAD_CODES: Codes = {
    refusals.UnsupportedFormatError: 101,
    refusals.MissingFileError: 102,
    refusals.MissingAssetError: 104,
    refusals.UnsupportedAssetError: 105,
    refusals.UnknownElementError: 106,
    refusals.ForbiddenPathError: msg.Result.RESULT_OPERATION_FAILED,
    InputError: 103,
}

_log = logging.getLogger("roqsim")


def _world(listing: Listing) -> Any:
    return msg.WorldResource(
        name=listing.name,
        world_resource=msg.Resource(uri=listing.uri),
        description=listing.description,
        tags=list(listing.tags),
    )


@SERVICES.add("LoadWorld", "WORLD_LOADING", "WORLD_RESOURCE_STRING", codes=_LOAD_CODES)
async def load_world(server: Server, request: Any, response: Any) -> None:
    resource = fields.resource(request, "world_resource")
    listing, left_out = await server.call(
        commands.LoadWorld(
            resource.uri,
            resource.resource_string,
            skip_unknown_elements=not request.fail_on_unsupported_element,
            skip_bad_assets=request.ignore_missing_or_unsupported_assets,
        )
    )
    response.world = _world(listing)
    if left_out:
        response.result.error_message = "left out: " + "; ".join(left_out)
        _log.warning("%s", response.result.error_message)


@SERVICES.add("UnloadWorld", "WORLD_UNLOADING", codes=_NO_WORLD)
async def unload_world(server: Server, _request: Any, _response: Any) -> None:
    await server.call(commands.UnloadWorld())


@SERVICES.add("GetCurrentWorld", "WORLD_INFO_GETTING", codes=_NO_WORLD)
async def get_current_world(server: Server, _: Any, response: Any) -> None:
    response.world = _world(await server.call(commands.GetWorld()))


@SERVICES.add("GetAvailableWorlds", "AVAILABLE_WORLDS", "WORLD_TAGS")
async def get_available_worlds(server: Server, request: Any, response: Any) -> None:
    wanted = fields.tag_filter(request.filter)
    sources = [s for s in request.additional_sources if not (request.offline_only and _remote(s))]
    found, failures = await server.call(commands.ListWorlds(tuple(sources)))
    if failures and not request.continue_on_error:
        raise InputError("; ".join(failures))
    response.worlds = [_world(listing) for listing in found if wanted.matches(listing.tags)]
    response.result.error_message = "; ".join(failures)


def _remote(source: str) -> bool:
    return "://" in source and not source.startswith(("file://", "package://"))


@SERVICES.add("GetNamedPoses", "NAMED_POSES")
async def get_named_poses(server: Server, request: Any, response: Any) -> None:
    wanted = fields.tag_filter(request.tags)
    response.poses = [
        msg.NamedPose(
            name=p.name, description=p.description, tags=list(p.tags), pose=to_ros.pose(p.pose)
        )
        for p in await server.call(commands.GetNamedPoses())
        if wanted.matches(p.tags)
    ]


@SERVICES.add("GetNamedPoseBounds", "POSE_BOUNDS")
async def get_named_pose_bounds(server: Server, request: Any, response: Any) -> None:
    poses = {pose.name: pose for pose in await server.call(commands.GetNamedPoses())}
    if request.name not in poses:
        raise NotFoundError("pose", request.name, poses)
    response.bounds = fields.bounds(poses[request.name].bounds)
