"""The world in which the standard's services are tried, and the standard's codes."""

import math

from simulation_interfaces.msg import (
    EntityFilters,
)

from support.worlds import prop, robot, world

UNSUPPORTED, OK, NOT_FOUND, WRONG_STATE, FAILED = range(5)
STOPPED, PLAYING, PAUSED, QUITTING, NO_WORLD, LOADING = range(6)

WORLD = (
    world(
        robot(),
        prop(
            "box",
            "crate",
            (2, 0, None, math.pi / 4),
            tags=["cargo", "heavy"],
            description="A crate",
        ),
        prop("barrel", "drum_1", (-2, 2), motion="static", tags=["cargo"]),
        {"pedestrian": {"waypoints": [[4, -4]]}, "name": "person"},
        prop("ball", "drone", (0, 3, 1), motion="driven"),
        name="lab",
    )
    + """
description: A test lab
tags: [indoor, lab]
poses:
  dock: {position: {x: 1, y: 2}, orientation: {yaw: 1}, tags: [spawn, charge], size: [2, 4, 1]}
  door: {position: {x: 4, z: 1}, tags: [goal], radius: 0.5, description: The way out}
  corner: {position: {x: -4, y: -4}, tags: [spawn]}
"""
)
EVERYONE = ["crate", "drone", "drum_1", "person", "robot"]
BALL = '<mujoco model="marble"><worldbody><body><geom size="0.1"/></body></worldbody></mujoco>'
MESHED = """<mujoco><asset><mesh name="m" file="{}"/></asset>
<worldbody><geom type="mesh" mesh="m"/><geom size="1"/></worldbody></mujoco>"""


def entities(sim, **filters):
    return sorted(sim.ok("GetEntities", filters=EntityFilters(**filters)).entities)


def state(sim):
    return sim.ok("GetSimulationState").state.state
