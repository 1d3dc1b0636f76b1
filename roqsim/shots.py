"""Shots and clips: YAML documents that each name a moment or span of a recording, and a camera."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, create_model, model_validator

from roqsim.core.config import Config, key
from roqsim.errors import Origin, Problem, WorldError
from roqsim.render.paths import PathConfig, Time
from roqsim.render.views import format_view, parse_size
from roqsim.render.weather import Kind, parse_hour
from roqsim.world.config.settings import ViewSettings
from roqsim.world.parsing.nodes import located
from roqsim.world.parsing.validation import require
from roqsim.world.parsing.yaml_reader import read_yaml_documents

__all__ = ["read_shots", "render_args"]

_FILES = ("state", "png", "video", "camera_path")
_NAMED_AS_FLAGS = ("state", "episode", "at", "from", "to", "size", "quality", "focus", "camera")
_FLAGS = {name: f"--{name}" for name in _NAMED_AS_FLAGS}
_FLAGS |= {"png": "--out", "video": "--out", "camera_path": "--camera-path"}
_FLAGS |= {"weather": "--weather", "time_of_day": "--time-of-day"}


def _size(text: str) -> str:
    return "{}x{}".format(*parse_size(text))


def _time_of_day(time: str | float) -> str | float:
    parse_hour(str(time))
    return time


class _Keys(Config):
    version: Literal[1] = key(1, "Version of the format.")
    label: str | None = key(None, "A caption. It does not affect the picture.")
    state: str = key(..., "The recording.", min_length=1)
    episode: int | None = key(None, "The episode of the recording; the last by default.")
    world: str | None = key(None, "The world of the recording. It is optional.")
    at: Time | None = key(None, "A shot's moment.")
    to: Time | None = key(None, "A clip's last moment.")
    png: str | None = key(None, "A shot's picture.", min_length=1)
    video: str | None = key(None, "A clip's video.", min_length=1)
    view: ViewSettings | None = key(None, "Keys that override the world's `sim.view`.")
    focus: str | None = key(None, "As `--focus`.")
    camera: str | None = key(None, "As `--camera`.")
    no_ceiling: bool = key(False, "As `--no-ceiling`.")
    weather: Kind | None = key(None, "As `--weather`.")
    time_of_day: Annotated[str | float, AfterValidator(_time_of_day)] | None = key(
        None, "As `--time-of-day`."
    )
    size: Annotated[str, AfterValidator(_size)] | None = key(None, "WIDTHxHEIGHT.")
    quality: Literal["fast", "good", "best"] | None = key(None, "As `--quality`.")
    camera_path: Any = key(None, "A camera path: its file, or its keys.")
    overlays: tuple[str | dict[str, Any], ...] = key((), "In drawing order.")
    source: Any = key(None, "Notes on where the shot came from. They are ignored.")

    @model_validator(mode="after")
    def _shot_or_clip(self) -> Self:
        stated = {name for name, value in self if value is not None}
        if stated & {"at", "png"} and stated & {"from", "to", "video"}:
            raise ValueError("a shot has `at` and `png`, and a clip `from`, `to` and `video`")
        if not stated & {"png", "video"}:
            raise ValueError("name the file to draw, as `png` or `video`")
        return self


# `from` is a keyword, so no class body can declare it.
_FROM: dict[str, Any] = {"from": (Time | None, key(None, "A clip's first moment."))}
_Shot = create_model("Shot", __base__=_Keys, **_FROM)


def read_shots(path: str | os.PathLike[str]) -> list[dict[str, Any]]:
    """Read and check every shot in a file. Relative paths are resolved from the file's folder.

    Raises InputError, with the line of every problem.
    """
    path, shots, problems = Path(path), [], list[Problem]()
    for node in read_yaml_documents(path):
        try:
            shot = _checked(node, Origin(str(path)))
        except WorldError as error:
            problems += error.problems
            continue
        for name in _FILES:
            if isinstance(shot.get(name), str):
                shot[name] = str(path.parent / os.path.expanduser(shot[name]))
        if "world" in shot and os.path.isfile(path.parent / shot["world"]):
            shot["world"] = str(path.parent / shot["world"])
        shots.append(shot)
    if problems:
        raise WorldError(*problems)
    return shots


def render_args(shot: Mapping[str, Any]) -> list[str]:
    """The arguments of `roqsim render` that draw a shot or a clip. Raises InputError."""
    origin = Origin("shot")
    shot = _checked(located(dict(shot), origin), origin)
    words = [shot["world"]] if "world" in shot else []
    for name, flag in _FLAGS.items():
        if name in shot:
            words += _option(flag, shot[name])
    if shot.get("no_ceiling"):
        words.append("--no-ceiling")
    for overlay in shot.get("overlays", ()):
        words += _option("--overlay", overlay)
    if view := shot.get("view"):
        if view.get("lookat") and "track" not in view:
            # `--view` is merged over the world's view, whose tracking would override `lookat`.
            view |= {"track": None, "follow_heading": False}
        words += "--view", *format_view(view)
    return words


def _option(flag: str, value: Any) -> list[str]:
    text = json.dumps(value) if isinstance(value, dict) else str(value)
    return [f"{flag}={text}"] if text.startswith("-") else [flag, text]


def _checked(node: Any, origin: Origin) -> dict[str, Any]:
    stated = require(_Shot, node, origin).model_dump(mode="json", exclude_unset=True)
    if not isinstance(path := node.get("camera_path"), str | None):
        require(PathConfig, path, node.at("camera_path"), "camera_path")
    return {name: value for name, value in stated.items() if value is not None}
