"""The `sim` section of a world."""

import math
from typing import Annotated, Any, Literal

import mujoco
from pydantic import PlainValidator

from roqsim.core.config import Config, Positive, key
from roqsim.core.geometry import Vec3
from roqsim.core.pacing import ASAP

MAX_SEED = 2**63 - 1

_ENUMS = {
    "integrator": (mujoco.mjtIntegrator, "mjINT_"),
    "solver": (mujoco.mjtSolver, "mjSOL_"),
    "cone": (mujoco.mjtCone, "mjCONE_"),
}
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
        raise ValueError("a pacing is realtime, asap, or a factor of at least 0.001")
    return factor


Pacing = Annotated[float, PlainValidator(pacing_factor)]


class ContactOverride(Config):
    solref: tuple[float, ...] = key((), "MuJoCo's, for every contact.", max_length=2)
    solimp: tuple[float, ...] = key((), "MuJoCo's, for every contact.", max_length=5)
    friction: tuple[float, ...] = key((), "MuJoCo's, for every contact.", max_length=5)


class ViewSettings(Config):
    lookat: Vec3 | None = key(None, "Point that the camera orbits, m.")
    distance: Positive | None = key(None, "From that point, m.")
    azimuth: float | None = key(None, "Degrees about z.")
    elevation: float | None = key(None, "Degrees; negative looks down.")
    track: str | None = key(None, "Entity or body to keep in the centre.")
    follow_heading: bool = key(False, "Measure `azimuth` from the tracked body's heading.")


class SimSettings(Config):
    """Physics options that are left out keep the scene's value, or MuJoCo's default."""

    name: str | None = key(None, "The world's name; the file's by default.")
    world: str = key(
        "empty_room",
        "The static scene, MJCF or a Nav2 map: a bundled name, a path or `package:name`.",
    )
    wall_height: float = key(2.0, "Of the walls that a Nav2 map becomes, m.", ge=0.01, le=100)
    seed: int = key(0, "Seed of all noise.", ge=0, le=MAX_SEED)
    pacing: Pacing = key(1.0, "`realtime`, `asap`, a factor, or `{factor: N}`.")
    timestep: float | None = key(None, "Seconds; 0.002 in the bundled scenes.", ge=1e-6, le=1)
    integrator: Literal["implicitfast", "implicit", "euler", "rk4"] | None = key(
        None, "`implicitfast`, unless the scene chooses."
    )
    solver: Literal["newton", "cg", "pgs"] | None = key(None, "Constraint solver.")
    cone: Literal["pyramidal", "elliptic"] | None = key(None, "Friction cone.")
    iterations: int | None = key(None, "Most solver iterations.", ge=1, le=10**6)
    ls_iterations: int | None = key(None, "Most line search iterations.", ge=1, le=10**6)
    noslip_iterations: int | None = key(None, "Iterations against slow slip.", ge=0, le=10**6)
    impratio: Positive | None = key(None, "Frictional over normal constraint impedance.")
    gravity: Vec3 | None = key(None, "m/s².")
    contact_override: ContactOverride | None = key(None, "One contact model for the whole world.")
    view: ViewSettings = key(ViewSettings.model_construct(), "How a viewer frames the world.")

    def apply(self, spec: mujoco.MjSpec) -> None:
        option = spec.option
        if not spec.authored.option & _integrator_bit():
            option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        for name in _NUMBERS:
            if (value := getattr(self, name)) is not None:
                setattr(option, name, value)
        for name, (choices, prefix) in _ENUMS.items():
            if value := getattr(self, name):
                setattr(option, name, getattr(choices, prefix + value.upper()))
        if self.contact_override:
            option.enableflags |= int(mujoco.mjtEnableBit.mjENBL_OVERRIDE)
            for name, values in self.contact_override:
                getattr(option, f"o_{name}")[: len(values)] = values
        # Divergence is reported, never papered over. Sleep state is in no snapshot, and reading a
        # sensor could wake a body, so runs with it would not repeat.
        option.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_AUTORESET)
        option.enableflags &= ~int(mujoco.mjtEnableBit.mjENBL_SLEEP)


def _integrator_bit() -> int:
    """The bit by which MuJoCo notes that a file chose its integrator."""
    chosen = mujoco.MjSpec.from_string('<mujoco><option integrator="RK4"/></mujoco>')
    return int(chosen.authored.option)
