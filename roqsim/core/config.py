"""The base of every typed config: a key is declared once, with type, default and meaning."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

_ROS_NAME = re.compile(r"/?([A-Za-z_]\w*(/[A-Za-z_]\w*)*)?", re.ASCII)
_MAX_ROS_NAME = 100


class Config(BaseModel):
    """Frozen and strict: an unknown key or a value of another type is an error."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", strict=True, allow_inf_nan=False, defer_build=True
    )


def key(default: Any, meaning: str, **limits: Any) -> Any:
    """Declare a config key; a default of `...` makes it required. `limits` are pydantic's."""
    return Field(default, description=meaning, **limits)


def ros_namespace(name: str) -> str:
    """`name` without its outer slashes. Raises ValueError unless ROS would accept it."""
    if len(name) > _MAX_ROS_NAME or not _ROS_NAME.fullmatch(name.removesuffix("/")):
        raise ValueError(
            f"a ROS name has at most {_MAX_ROS_NAME} ASCII letters, digits, '_' and '/', "
            "and no part of it starts with a digit"
        )
    return name.strip("/")


def as_ros_name(name: str) -> str:
    """The nearest valid ROS name, part by part."""
    parts = (re.sub(r"\W", "_", part[:90], flags=re.ASCII) for part in name.split("/"))
    return "/".join(f"_{part}" if part[:1].isdigit() else part for part in parts)


def _ros_topic(name: str) -> str:
    if not ros_namespace(name):
        raise ValueError("a topic needs a name")
    return name.removesuffix("/")


Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Rate = Annotated[float, Field(ge=0.001, le=100_000)]
Namespace = Annotated[str, AfterValidator(ros_namespace)]
Topic = Annotated[str, AfterValidator(_ros_topic)]
