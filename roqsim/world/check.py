"""Loading a world as far as possible, to report all of its problems, or else its contents."""

from collections.abc import Sequence
from contextlib import closing
from typing import Any

from roqsim.core.endpoints import Input, Port
from roqsim.core.simulation import Simulation
from roqsim.errors import STAGES, Origin, Problem, WorldError
from roqsim.inputs.resources import Resolver
from roqsim.optics.imaging import Imager
from roqsim.world.config.overrides import Override
from roqsim.world.loader import World, load_valid_parts
from roqsim.world.planning.memory import reporting_out_of_memory

_TOTALS = {
    "bodies": "nbody",
    "joints": "njnt",
    "dofs": "nv",
    "geoms": "ngeom",
    "actuators": "nactuator",
}


def check(
    target: str, overrides: Sequence[Override], resolver: Resolver, imager: Imager
) -> dict[str, Any]:
    """The report that `roqsim check --json` prints. `stage` is the first that failed, or the last."""
    problems: list[Problem] = []
    inventory: dict[str, Any] = {}
    try:
        world = load_valid_parts(target, overrides, resolver, problems)
        # Entities that are not present yet must build too.
        with (
            reporting_out_of_memory(Origin(target)),
            closing(Simulation(world.plan, imager)) as simulation,
        ):
            inventory = _inventory(world, simulation)
            for absent in world.absent.values():
                try:
                    simulation.rearrange([absent])
                except WorldError as error:
                    problems += [p for p in error.problems if p.message.startswith(absent.name)]
    except WorldError as error:
        problems += error.problems
    return report(target, problems) | ({} if problems else inventory)


def report(target: str, problems: Sequence[Problem]) -> dict[str, Any]:
    ordered = WorldError(*problems).problems
    return {
        "format_version": 1,
        "target": target,
        "ok": not ordered,
        "stage": ordered[0].stage if ordered else STAGES[-1],
        "problems": [
            {"stage": p.stage, "file": p.origin.file, "line": p.origin.line, "message": p.message}
            for p in ordered
        ],
    }


def _inventory(world: World, simulation: Simulation) -> dict[str, Any]:
    scene = simulation.scene
    return {
        "world": world.listing.name,
        "entities": [
            {
                "name": entity.name,
                "kind": entity.kind,
                "model": entity.model_name,
                "motion": entity.motion,
                "present": entity.name in scene.entities,
                "repairs": {name: list(changes) for name, changes in entity.repairs.items()},
                "unread": list(entity.unread),
            }
            for entity in (*scene.entities.values(), *world.absent.values())
        ],
        "endpoints": [
            _endpoint(port, world)
            for port in scene.ports.values()
            if not world.gz_entries or world.bridge.publishes(port)
        ],
        "model": {
            "timestep": simulation.dt,
            **{name: getattr(scene.model, size) for name, size in _TOTALS.items()},
        },
    }


def _endpoint(port: Port, world: World) -> dict[str, Any]:
    endpoint = port.endpoint
    rate = None if isinstance(endpoint, Input) else endpoint.rate_hz
    return {
        "name": port.key,
        "direction": "in" if isinstance(endpoint, Input) else "out",
        "topic": world.bridge.topic(port),
        "type": endpoint.kind.__name__,
        "rate_hz": rate and world.bridge.rates.get(endpoint.name, rate),
    }
