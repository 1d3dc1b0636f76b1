"""Adding and removing entities."""

from typing import Any

from simulation_interfaces import msg, srv

from roqsim.core import commands
from roqsim.errors import WorldError, refusals
from roqsim.geometry import Pose
from roqsim.messages import from_ros
from roqsim_ros_bridge.services import fields
from roqsim_ros_bridge.services.server import Codes, Server, Services, failure

SERVICES = Services()

_SPAWN = srv.SpawnEntity.Response
_CODES: Codes = {
    refusals.NameTakenError: _SPAWN.NAME_NOT_UNIQUE,
    refusals.InvalidNameError: _SPAWN.NAME_INVALID,
    refusals.UnsupportedFormatError: _SPAWN.UNSUPPORTED_FORMAT,
    refusals.MissingFileError: _SPAWN.NO_RESOURCE,
    refusals.InvalidNamespaceError: _SPAWN.NAMESPACE_INVALID,
    refusals.ModelError: _SPAWN.RESOURCE_PARSE_ERROR,
    refusals.UnknownElementError: _SPAWN.RESOURCE_PARSE_ERROR,
    WorldError: _SPAWN.RESOURCE_PARSE_ERROR,
    refusals.MissingAssetError: _SPAWN.MISSING_ASSETS,
    refusals.UnsupportedAssetError: _SPAWN.UNSUPPORTED_ASSETS,
    refusals.InvalidPoseError: _SPAWN.INVALID_POSE,
}


def _spawn(server: Server, request: Any) -> commands.Spawn:
    resource = fields.resource(request, "entity_resource")
    pose, frame = from_ros.pose(request.initial_pose.pose), request.initial_pose.header.frame_id
    return commands.Spawn(
        model=resource.uri,
        text=resource.resource_string,
        name=request.name,
        allow_renaming=request.allow_renaming,
        namespace=request.entity_namespace,
        pose=pose if frame or pose != Pose() else None,  # An all-default pose was left out.
        frame=server.frame(request.initial_pose.header),
    )


@SERVICES.add("SpawnEntity", "SPAWNING", "SPAWNING_RESOURCE_STRING", codes=_CODES)
async def spawn_entity(server: Server, request: Any, response: Any) -> None:
    response.entity_name = await server.call(_spawn(server, request))


@SERVICES.add("SpawnEntities", "SPAWNING_ENTITIES")
async def spawn_entities(server: Server, request: Any, response: Any) -> None:
    results = []
    spawns = [_spawn(server, item) for item in request.spawn_requests]
    for future in list(map(server.commander.submit, spawns)):
        outcome = msg.SpawnResult(result=msg.Result(result=msg.Result.RESULT_OK))
        try:
            outcome.entity_name = await server.host.wait(future)
        except Exception as error:
            outcome.result = failure(error, _CODES)
        results.append(outcome)
    response.results = results
    if failed := sum(outcome.result.result != msg.Result.RESULT_OK for outcome in results):
        response.result.result = response.ENTITIES_SPAWN_FAILED
        response.result.error_message = f"{failed} of {len(results)} failed; see each result"


@SERVICES.add("DeleteEntity", "DELETING")
async def delete_entity(server: Server, request: Any, _: Any) -> None:
    await server.call(commands.Delete(request.entity))


@SERVICES.add("GetSpawnables", "SPAWNABLES")
async def get_spawnables(server: Server, request: Any, response: Any) -> None:
    found, failures = await server.call(commands.ListModels(tuple(request.sources)))
    for listing in found:
        spawnable = msg.Spawnable(
            description=listing.description, spawn_bounds=fields.bounds(listing.bounds)
        )
        fields.resource(spawnable, "entity_resource").uri = listing.uri
        response.spawnables.append(spawnable)
    response.result.error_message = "; ".join(failures)
