"""The scripted trajectory of an <actor>."""

from typing import NamedTuple

from roqsim.description.sdf.files import Files
from roqsim.description.tags import Tag, pose_value
from roqsim.errors.refusals import ModelError
from roqsim.geometry import Pose

MAX_WAYPOINTS = 100_000


class Script(NamedTuple):
    """Each waypoint has a time in seconds and a pose."""

    waypoints: list[tuple[float, Pose]]
    tension: float
    loop: bool
    delay: float


def read_script(actor: Tag, frame: Pose, files: Files) -> Script | None:
    """Trajectories follow each other in the order of their ids. Waypoints are given in `frame`."""
    script, waypoints, start, tension = actor.first("script"), [], 0.0, 0.0
    with files.at(script or actor):
        for trajectory in sorted(script.all("trajectory"), key=lambda tag: _number(tag, "id")):
            tension = max(tension, min(_number(trajectory, "tension"), 1.0))
            timed = []
            for tag in trajectory.all("waypoint"):
                with files.at(tag):
                    timed.append((tag.number("time"), frame @ pose_value(tag.first("pose"))))
            timed.sort(key=lambda waypoint: waypoint[0])
            waypoints += [(start + max(time, 0.0), pose) for time, pose in timed]
            start = waypoints[-1][0] if waypoints else start
        if len(waypoints) > MAX_WAYPOINTS:
            raise ModelError(f"the actor has more than the limit of {MAX_WAYPOINTS} waypoints")
        loop, delay = script.flag("loop", default=True), max(script.number("delay_start"), 0.0)
        if not script.flag("auto_start", default=True):  # Only a plugin could start it.
            del waypoints[1:]
    return Script(waypoints, tension, loop, delay) if waypoints else None


def _number(tag: Tag, attribute: str) -> float:
    try:
        return float(tag.attribute(attribute) or 0)
    except ValueError:
        raise ModelError(f"the {attribute} of a <trajectory> must be a number") from None
