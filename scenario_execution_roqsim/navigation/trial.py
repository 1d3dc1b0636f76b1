"""What a campaign's run shares with its scenario's actions."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:  # A plain scenario needs neither, and both are slow to import.
    from scenario_execution_roqsim.measuring.measurements import Measurements
    from scenario_execution_roqsim.navigation.course import Course


@dataclass
class Trial:
    """`goal_topic` is empty for a stack that has Nav2's action. `cause` is that of the first failure.

    `senders` has the goal sender for each name of an action or a topic.
    """

    course: "Course"
    measurements: "Measurements"
    goal_topic: str = ""
    senders: dict[str, Any] = field(default_factory=dict)
    cause: str = ""
