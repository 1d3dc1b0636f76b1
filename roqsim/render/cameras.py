"""The two kinds of camera for stills and videos: one that orbits, and one that the world has."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import mujoco
import numpy as np

from roqsim.core.endpoints import ImageOutput
from roqsim.core.names import unique
from roqsim.errors import InputError
from roqsim.geometry import Pose, quat, vec3
from roqsim.optics.imaging import View
from roqsim.optics.mjcf_cameras import calibrated
from roqsim.physics.state import Frame
from roqsim.render import framing
from roqsim.render.framing import FieldOfView, Target
from roqsim.render.paths import Motion
from roqsim.render.views import BEHIND, SIDES, FlatView, Moment, Orbit, Size, tracked

_OVERVIEW_AZIMUTH, _OVERVIEW_ELEVATION = 100.0, -55.0
_CHASE_ELEVATION = -25.0
# A MuJoCo camera looks along -z with y up.
_OPTICAL = Pose(orientation=(0.0, 1.0, 0.0, 0.0))
_PROJECTION = mujoco.mjtProjection


class OrbitCamera:
    """`stated` has keys of `sim.view`. The other keys are chosen so that `moments` are in view.

    `path` animates the keys that it states. If those include `lookat`, nothing is tracked. Raises
    InputError if the tracked body is in none of the moments.
    """

    def __init__(
        self,
        stated: Mapping[str, Any],
        moments: Sequence[Moment],
        field: FieldOfView,
        path: Motion | None = None,
    ) -> None:
        keys = {name: value for name, value in stated.items() if value is not None}
        self._track: str | None = keys.pop("track", None)
        if path and "lookat" in path.at(moments[0].sim_time):
            self._track = None
        self._follows = bool(keys.pop("follow_heading", False) and self._track)
        self._field, self._path = field, path
        if self._track:
            azimuth = BEHIND if self._follows else moments[0].state.model.vis.global_.azimuth
            moment, subject = first_with(self._track, moments)
            self._last_seen = tracked(moment, self._track)
            base = Orbit(self._last_seen[0], 1 + 2 * subject.diameter, azimuth, _CHASE_ELEVATION)
        else:
            points = np.concatenate([framing.scene_points(moment.state) for moment in moments])
            elevation = keys.get("elevation", _OVERVIEW_ELEVATION)
            width, depth, _ = np.ptp(points, axis=0)  # The longer side goes across the picture.
            azimuth = keys.get("azimuth", _OVERVIEW_AZIMUTH + (90 if depth > 1.2 * width else 0))
            base = field.fit(points, azimuth, elevation)
        self._base = base._replace(**keys)

    def keys(self, moment: Moment) -> dict[str, Any]:
        """The camera at `moment`, as the keys of `--view`."""
        orbit, moved = self._base, self._path.at(moment.sim_time) if self._path else {}
        if self._track:
            with suppress(InputError):  # While the body is absent, the camera waits.
                self._last_seen = tracked(moment, self._track)
            orbit = orbit._replace(lookat=self._last_seen[0])
        # Rounded before it is used, so that the printed camera gives the very same picture.
        keys = {
            name: np.round(value, 6).tolist() for name, value in (orbit._asdict() | moved).items()
        }
        return keys | {"track": self._track, "follow_heading": self._follows}

    def view(self, moment: Moment, size: Size) -> View:
        keys = self.keys(moment)
        heading = self._last_seen[1] - BEHIND if self._follows else 0.0
        orbit = Orbit(
            vec3(keys["lookat"]), keys["distance"], keys["azimuth"] + heading, keys["elevation"]
        )
        return orbit.view(size, self._field.fovy)


class WorldCamera:
    """A camera component by address or label, or an MJCF camera. Its vertical field of view is kept."""

    def __init__(self, name: str) -> None:
        self._name = name

    def keys(self, moment: Moment) -> dict[str, Any]:
        return {"name": self._name}

    def own_size(self, moment: Moment) -> Size | None:
        """The camera's resolution, or None for an MJCF camera that states no usable one."""
        found = self._find(moment)
        if isinstance(found, View):
            return Size(found.lens.width, found.lens.height)
        sides = moment.state.model.cam_resolution[found].tolist()
        return Size(*sides) if all(side in SIDES for side in sides) else None

    def view(self, moment: Moment, size: Size) -> View:
        found, state = self._find(moment), moment.state
        if isinstance(found, View):
            return replace(found, lens=found.lens.resized(*size))
        state.update_velocities()
        mujoco.mj_camlight(state.model, state.data)
        turn, body = np.empty(4), int(state.model.cam_bodyid[found])
        mujoco.mju_mat2Quat(turn, state.data.cam_xmat[found])
        pose = Pose(vec3(state.data.cam_xpos[found]), quat(turn)) @ _OPTICAL
        frame = Frame(body, pose.relative_to(state.body_pose(body)))
        projection, fovy = state.model.cam_projection[found], float(state.model.cam_fovy[found])
        if projection == _PROJECTION.mjPROJ_ORTHOGRAPHIC:
            return FlatView.ahead_of(frame, size, fovy, state.model.stat.extent)
        lens = Orbit(pose.position, 2.0, 0, 0).view(size, fovy).lens
        lens = replace(lens, fisheye=bool(projection == _PROJECTION.mjPROJ_FISHEYE))
        return View(frame, calibrated(lens, state.model, found), sensor=False)

    def _find(self, moment: Moment) -> View | int:
        name, scene = self._name, moment.scene
        offered: dict[str, View | int] = {
            port.component: port.endpoint.view()
            for port in scene.ports.values()
            if isinstance(port.endpoint, ImageOutput)
        }
        offered |= scene.names.all("camera")
        if not offered:
            raise InputError(f"there is no camera at {moment.sim_time:g} s; use --view or --focus")
        short = [full for full in offered if full.endswith((f".{name}", f"/{name}"))]
        return offered[unique("camera", name, [name] if name in offered else short, offered)]


def first_with(name: str, moments: Iterable[Moment]) -> tuple[Moment, Target]:
    """The first moment in which `name` is in the world. Raises InputError if there is none."""
    for moment in moments:
        try:
            return moment, Target.named(moment, name)
        except InputError as error:
            refusal = error
    raise refusal
