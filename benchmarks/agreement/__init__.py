"""The same bases and commands here and in Gazebo, with mechanics as the judge of a difference."""

from benchmarks.agreement.comparison import motion

__all__ = ["motion"]
