"""The keys of a campaign file."""

from typing import Annotated, Any, Literal

from pydantic import Field

from roqsim.core.config import Config, NonNegative, Positive, key
from roqsim.world.config.settings import MAX_SEED

MAX_RUNS = 1_000_000

_Seed = Annotated[int, Field(ge=0, le=MAX_SEED)]
_Count = Annotated[int, Field(ge=1, le=MAX_RUNS)]
_Place = Annotated[tuple[float, ...], Field(min_length=2, max_length=3)]


class Between(Config):
    """A range of a factor's levels. Without `steps`, the campaign's `samples` are drawn from it."""

    between: tuple[float, float] = key(..., "The least and the greatest value.")
    steps: int | None = key(None, "This many evenly spaced levels.", ge=2, le=MAX_RUNS)
    whole: bool = key(False, "Only whole numbers.")


class GoalKeys(Config):
    start: _Place | None = key(None, "x, y and optionally yaw. The robot's own pose by default.")
    goal: _Place = key(..., "x, y and optionally yaw.")


class StackKeys(Config):
    """With neither `launch` nor `command`, it is Nav2."""

    launch: str = key("", "A launch file, or a package and a launch file.")
    command: str | tuple[str, ...] = key((), "Any command, in place of a launch file.")
    arguments: dict[str, Any] = key({}, "Launch arguments.")
    localization: Any = key("amcl", "`amcl`, or `ground_truth` from the simulator.")
    params_file: Any = key("", "Nav2 parameters of your own.")
    parameters: dict[str, Any] = key({}, "Nav2 parameters, as NODE.NAME.")
    goal_topic: str = key("", "Publish goals there, in place of calling Nav2's action.")
    wait_for: tuple[str, ...] = key((), "Topics and services that the stack has when it is ready.")
    start_timeout: Positive = key(60.0, "Simulated seconds in which it must be ready.")
    virtual_time: bool = key(True, "Run it on the simulation's clock.")

    @property
    def is_nav2(self) -> bool:
        return not (self.launch or self.command)


class VariationKeys(Config):
    """One level of each of the keys that vary a navigation trial."""

    obstacles: int = key(0, "Cylinders that are not on the map.", ge=0, le=100)
    obstacle_size: Positive = key(0.4, "Their diameter, m.")
    obstacles_appear_within: Positive | None = key(
        None, "Each appears once the robot is this near."
    )
    pedestrians: int = key(0, "People who cross the robot's way.", ge=0, le=100)
    pedestrian_speed: NonNegative = key(1.0, "Their speed, m/s.")
    rooms: int = key(6, "The rooms of a floor plan.", ge=1, le=1000)
    door_width: float = key(1.2, "The width of its doors, m.", ge=0.1, le=10)


class CampaignFile(Config):
    """Where a key can be a factor, a list or a range gives its levels."""

    version: Literal[1] = key(1, "Version of the campaign format.")
    scenario: str = key("", "The .osc file. A campaign with `goals` needs none.")
    scenario_name: str | None = key(None, "Which of its scenarios, if it has several.")
    world: str | tuple[str, ...] = key("", "Any target; the scenario's `world` by default.")
    robot: str | tuple[str, ...] = key("", "A model that takes the place of the world's robot.")
    floor_plans: _Count | None = key(None, "This many generated worlds, in place of `world`.")
    floor_size: tuple[Positive, Positive] = key((14.0, 10.0), "Their size, m.")
    goals: _Count | tuple[GoalKeys, ...] | None = key(None, "A list, or how many to draw.")
    goal_distance: tuple[NonNegative, Positive] = key((3.0, 1e6), "The range of a drawn goal, m.")
    stack: StackKeys | None = key(None, "What drives the robot. With `goals`, Nav2 by default.")
    obstacles: Any = key(None, "See VariationKeys, as for the keys that follow.")
    obstacle_size: Any = None
    obstacles_appear_within: Any = None
    pedestrians: Any = None
    pedestrian_speed: Any = None
    rooms: Any = None
    door_width: Any = None
    variation_seed: _Seed = key(0, "The seed of all that is drawn, apart from the noise.")
    parameters: dict[str, Any] = key({}, "Scenario parameters, in the units of their defaults.")
    overrides: dict[str, Any] = key({}, "Changes to the world, by the paths of --set.")
    samples: _Count | None = key(None, "Points of a Sobol sequence, for the ranges without steps.")
    seeds: _Seed | tuple[_Seed, ...] | None = key(None, "A list, or how many from 0 on.")
    steps_per_tick: int | None = key(None, "Physics steps in a tick.", ge=1, le=1_000_000)
    time_limit: Positive = key(600.0, "Wall seconds after which a run is killed.")
    record: bool = key(True, "Write run.npz for each run.")
    ros: bool = key(False, "Put each run on ROS, in a domain of its own.")
    files: tuple[str, ...] = key((), "Patterns of further inputs, which other programs read.")
