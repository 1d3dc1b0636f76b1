"""The metrics that a run can have. A scenario's own have none of this, but only a name."""

from typing import Literal, NamedTuple


class Metric(NamedTuple):
    """`better` is None for a figure that describes the trial, and not how well it went."""

    unit: str
    better: Literal["lower", "higher"] | None
    meaning: str


# In the order of the columns of results.csv.
METRICS = {
    "path_length": Metric("m", "lower", "The distance that the robot drove"),
    "min_clearance": Metric("m", "higher", "The least gap between its footprint and an obstacle"),
    "collisions": Metric("", "lower", "How often it hit something"),
    "time_to_goal": Metric("s", "lower", "Simulated time from sending the goal to reaching it"),
    "shortest_path": Metric("m", None, "The length of the shortest way to the goal"),
    "path_ratio": Metric("", "lower", "The way that it took to the goal, over the shortest"),
    "goal_error": Metric("m", "lower", "Its distance from the goal at the end"),
    "recoveries": Metric("", "lower", "Recovery behaviours that Nav2 ran"),
    "localization_error": Metric(
        "m", "lower", "The RMS gap between its believed and true position"
    ),
    "smoothness": Metric("rad/m", "lower", "How much it turned for each metre driven"),
    "barn_score": Metric("", "higher", "The score of the BARN challenge, from 0 to 0.5"),
}


def built_in(name: str) -> Metric | None:
    """A further robot's metrics are named ROBOT.NAME."""
    return METRICS.get(name.rpartition(".")[2])


def in_order(names: set[str]) -> list[str]:
    """The built-in metrics in their order, and then the others by name."""
    return [*(name for name in METRICS if name in names), *sorted(names - METRICS.keys())]
