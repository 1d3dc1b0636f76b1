"""The `sim` section of a world."""

import functools
import math
from typing import Annotated, Any, Literal

import mujoco
from pydantic import PlainValidator

from roqsim.core.config import Config, Positive, key
from roqsim.core.pacing import ASAP
from roqsim.geometry import Vec3
from roqsim.physics import custom_data, earth, fitting

MAX_SEED = 2**63 - 1

_ENUMS = {
    "integrator": (mujoco.mjtIntegrator, "mjINT_"),
    "solver": (mujoco.mjtSolver, "mjSOL_"),
    "cone": (mujoco.mjtCone, "mjCONE_"),
    "fricmix": (mujoco.mjtFricMix, "mjFRICMIX_"),
}
# With an elliptic cone, this holds what is parked on a slope to a fraction of a millimetre a minute.
_IMPRATIO = 1000.0
_NUMBERS = ("timestep", "iterations", "ls_iterations", "noslip_iterations", "impratio", "gravity")


def pacing_factor(value: Any) -> float:
    """Simulated seconds per wall second, from any way of writing a pacing."""
    if isinstance(value, dict) and set(value) == {"factor"}:
        value = value["factor"]
    if value in ("realtime", "asap"):
        return 1.0 if value == "realtime" else ASAP
    try:
        factor = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError):
        factor = math.nan
    if not 0.001 <= factor < math.inf:
        raise ValueError("the pacing must be realtime, asap, or a factor of at least 0.001")
    return factor


Pacing = Annotated[float, PlainValidator(pacing_factor)]


class ContactOverride(Config):
    """A key that is left out keeps each geom's own values."""

    solref: tuple[float, ...] = key((), "MuJoCo's `solref` for every contact.", max_length=2)
    solimp: tuple[float, ...] = key((), "MuJoCo's `solimp` for every contact.", max_length=5)
    friction: tuple[float, ...] = key(
        (), "For every contact: two sliding, one torsional and two rolling values.", max_length=5
    )

    def apply(self, spec: mujoco.MjSpec) -> None:
        friction = self.friction
        if len(set(friction[:2])) < 2 and len(set(friction[3:])) < 2:
            values = self.solref, self.solimp, (*friction[:1], *friction[2:4])
            for name, stated in zip(fitting.CONTACT_KEYS, values, strict=True):
                if stated:
                    custom_data.write(spec, name, "contacts", stated)
            return
        # A geom's friction cannot differ by direction, so this needs MuJoCo's own override, which sets
        # all keys.
        spec.option.enableflags |= int(mujoco.mjtEnableBit.mjENBL_OVERRIDE)
        for name, stated in self:
            getattr(spec.option, f"o_{name}")[: len(stated)] = stated


class SphericalCoordinates(Config):
    """A key that is left out keeps an SDF world's value, or else is 0."""

    latitude_deg: float | None = key(None, "Latitude of the origin, by WGS 84.", ge=-90, le=90)
    longitude_deg: float | None = key(None, "Longitude of the origin.", ge=-360, le=360)
    elevation: float | None = key(None, "Its height above the ellipsoid, m.", ge=-1e6, le=1e9)
    heading_deg: float | None = key(None, "Angle of the x axis from east, towards north.")


class ViewSettings(Config):
    lookat: Vec3 | None = key(None, "Point that the camera orbits, m.")
    distance: Positive | None = key(None, "Distance from that point, m.")
    azimuth: float | None = key(None, "Direction of view about z, in degrees.")
    elevation: float | None = key(None, "Tilt of the view in degrees; negative looks down.")
    track: str | None = key(None, "Entity or body to keep in the centre.")
    follow_heading: bool = key(False, "Measure `azimuth` from the tracked body's heading.")


class SimSettings(Config):
    """Physics options that are left out keep the scene's value, or else have the default below."""

    name: str | None = key(None, "The world's name; by default, its file's name.")
    world: str = key(
        "empty_room",
        "The scene (an SDF world, MJCF or a Nav2 map): a name, a path or `package:name`.",
    )
    xacro_args: dict[str, str | float | int | bool] = key({}, "Arguments of a xacro world.")
    wall_height: float = key(2.0, "Height of the walls of a Nav2 map, m.", ge=0.01, le=100)
    seed: int = key(0, "Seed of all noise.", ge=0, le=MAX_SEED)
    pacing: Pacing = key(1.0, "Speed of the run: `realtime`, `asap`, a factor, or `{factor: N}`.")
    timestep: float | None = key(None, "Physics step, s; 0.002 in bundled scenes.", ge=1e-6, le=1)
    integrator: Literal["discrete", "implicitfast", "implicit", "euler", "rk4"] | None = key(
        None, "MuJoCo's integrator; `discrete` unless the scene sets another."
    )
    solver: Literal["newton", "cg", "pgs"] | None = key(None, "Constraint solver.")
    cone: Literal["pyramidal", "elliptic"] | None = key(
        None, "The friction cone; `elliptic` unless the scene sets another."
    )
    fricmix: Literal["min", "max", "geometric"] | None = key(
        None, "How the frictions of two surfaces combine; see [Physics](physics.md#friction)."
    )
    iterations: int | None = key(None, "Limit on the solver's iterations.", ge=1, le=10**6)
    ls_iterations: int | None = key(None, "Limit on line search iterations.", ge=1, le=10**6)
    noslip_iterations: int | None = key(None, "Iterations of the no-slip solver.", ge=0, le=10**6)
    impratio: Positive | None = key(
        None, "Ratio of frictional to normal impedance; 1000 with an elliptic cone."
    )
    gravity: Vec3 | None = key(None, "The gravity vector, m/s².")
    spherical_coordinates: SphericalCoordinates | None = key(
        None, "Where the world is on the Earth, for a [`gnss`](#gnss)."
    )
    magnetic_field: Vec3 | None = key(
        None, "East, north and up, T; by default 5.5645, 22.8758 and -42.3884 µT."
    )
    start_controllers: bool = key(
        True, "Start robots' [ros2_control](ros2-control.md) controllers without a spawner."
    )
    contact_override: ContactOverride | None = key(None, "One contact model for the whole world.")
    view: ViewSettings = key(ViewSettings.model_construct(), "How a viewer frames the world.")

    def apply(self, spec: mujoco.MjSpec) -> None:
        option = spec.option
        for name in _NUMBERS:
            if (value := getattr(self, name)) is not None:
                setattr(option, name, value)
        for name, (choices, prefix) in _ENUMS.items():
            if value := getattr(self, name):
                setattr(option, name, getattr(choices, prefix + value.upper()))
        self._fill_in(spec)
        if self.contact_override:
            self.contact_override.apply(spec)
        if self.spherical_coordinates:
            earth.set_location(spec, **self.spherical_coordinates.model_dump(exclude_none=True))
        if self.magnetic_field:
            earth.set_magnetic_field(spec, self.magnetic_field)
        # Divergence must be an error, not a silent reset. Sleeping is off because snapshots lack its
        # state, and because reading a sensor could wake a body, so runs would not repeat.
        option.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_AUTORESET)
        option.enableflags &= ~int(mujoco.mjtEnableBit.mjENBL_SLEEP)

    def _fill_in(self, spec: mujoco.MjSpec) -> None:
        """Set roqsim's defaults for the options that neither the world nor its scene states."""
        option = spec.option

        def unstated(name: str) -> bool:
            return getattr(self, name) is None and not spec.authored.option & _authored_bit(name)

        if unstated("integrator"):
            # Dual solvers leave a motor's gain out of `discrete`, and refuse an elastic flex there.
            dual = option.solver == mujoco.mjtSolver.mjSOL_PGS
            dual |= bool(option.noslip_iterations and spec.flexes)
            kinds = mujoco.mjtIntegrator
            option.integrator = kinds.mjINT_IMPLICITFAST if dual else kinds.mjINT_DISCRETE
        if unstated("cone"):
            option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
        newton = option.solver == mujoco.mjtSolver.mjSOL_NEWTON  # The others would not converge.
        if unstated("impratio") and option.cone == mujoco.mjtCone.mjCONE_ELLIPTIC and newton:
            option.impratio = _IMPRATIO
        if unstated("fricmix") and not _written_for_max(spec):
            option.fricmix = mujoco.mjtFricMix.mjFRICMIX_MIN


def _written_for_max(scene: mujoco.MjSpec) -> bool:
    """Whether the scene's own bodies rely on MuJoCo's rule that the greater friction wins."""
    if not scene.joints:
        return False
    solids = (g for g in (*scene.geoms, *scene.flexes) if g.contype or g.conaffinity)
    return len({solid.friction[0] for solid in solids if not solid.priority}) > 1


@functools.cache
def _authored_bit(name: str) -> int:
    """The bit by which MuJoCo notes that a file states this option."""
    value = {"integrator": "RK4", "cone": "elliptic", "impratio": "2", "fricmix": "min"}[name]
    stating = mujoco.MjSpec.from_string(f'<mujoco><option {name}="{value}"/></mujoco>')
    return int(stating.authored.option)
