"""Small worlds whose geometry the tests can reason about."""

import math

import yaml


def world(*entries, **sim):
    return yaml.safe_dump({"sim": sim, "components": list(entries)}, sort_keys=False)


def placed(x=0.0, y=0.0, z=None, yaw=0.0):
    position = {"x": x, "y": y} | ({} if z is None else {"z": z})
    return {"position": position, "orientation": {"yaw": yaw}}


def robot(model="turtlebot4", name="robot", at=(), namespace=None, **components):
    """A spawn_robot entry. Each keyword is a component and its keys."""
    config = {"model": model, "pose": placed(*at)} | ({"namespace": namespace} if namespace else {})
    nested = [{ref: keys} for ref, keys in components.items()]
    return {"spawn_robot": config, "name": name, "components": nested}


def prop(model, name, at=(), **keys):
    return {"spawn_model": {"model": str(model), "pose": placed(*at), **keys}, "name": name}


def distance_to_walls(x, y, angle):
    """From a point along a heading to empty_room's walls, at x and y = ±5 m."""
    pairs = ((x, math.cos(angle)), (y, math.sin(angle)))
    return min((math.copysign(5, d) - p) / d for p, d in pairs if abs(d) > 1e-9)


def turned(angle):
    """An angle in (-π, π]."""
    return math.remainder(angle, math.tau)
