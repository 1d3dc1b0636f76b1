"""Overlays drawn on finished frames. A package adds one with a `roqsim.render_overlays` entry point."""

import abc
import functools
import re
import string
from importlib.metadata import entry_points
from typing import Annotated, Any, ClassVar, Generic, Literal, TypeVar

from PIL import Image, ImageDraw, ImageFont
from pydantic import AfterValidator

from roqsim.core.config import Config, key
from roqsim.errors import InputError, Origin
from roqsim.render.costmap_picture import CostmapKind, Navigation, costmap_picture
from roqsim.render.views import Moment, Size
from roqsim.world.parsing.nodes import Table
from roqsim.world.parsing.validation import require
from roqsim.world.parsing.yaml_reader import parse_yaml

__all__ = ["Moment", "Overlay", "OverlayConfig", "Size"]

_GROUP = "roqsim.render_overlays"
_FLAG = Origin("--overlay")


class OverlayConfig(Config):
    anchor: Literal["top-left", "top-right", "bottom-left", "bottom-right"] = key(
        "top-right", "The corner in which it is drawn."
    )
    width: float | None = key(
        None, "Up to 1, a share of the frame's width; above that, pixels.", gt=0, le=8192
    )
    margin: int = key(12, "Pixels from the frame's edges.", ge=0, le=8192)


ConfigT = TypeVar("ConfigT", bound=OverlayConfig)


class Overlay(abc.ABC, Generic[ConfigT]):
    """Base class of overlays. One instance draws every frame of a render, in order."""

    config_type: ClassVar[type[OverlayConfig]] = OverlayConfig

    def __init__(self, config: ConfigT) -> None:
        self.config = config

    def check_source(self, moment: Moment) -> None:
        """Raise InputError if the source of `moment` lacks what is to be drawn. Nothing is drawn yet."""

    @abc.abstractmethod
    def draw(self, moment: Moment, frame: Size) -> Image.Image | None:
        """The image to put on a frame of this size, or None. It is then scaled to `width` and placed."""


def _time_format(text: str) -> str:
    for _, name, spec, conversion in string.Formatter().parse(text):
        if name not in (None, "t") or conversion or re.search(r"\d{3}|\{", spec or ""):
            raise ValueError("its only field is the time, as in {t:.1f}")
    text.format(t=0.0)
    return text


class ClockConfig(OverlayConfig):
    format: Annotated[str, AfterValidator(_time_format)] = key(
        "{t:.2f} s", "A Python format, with the seconds as `t`.", max_length=200
    )


class Clock(Overlay[ClockConfig]):
    """The simulated time."""

    config_type = ClockConfig

    def draw(self, moment: Moment, frame: Size) -> Image.Image:
        text = self.config.format.format(t=moment.sim_time)
        # With a `width` it is drawn large, to stay sharp when it is scaled.
        height = 96 if self.config.width else max(frame.height // 24, 10)
        font = _font(height)
        length = round(font.getlength(re.sub(r"\d", "0", text)))  # Keeps the width steady.
        plate = Image.new("RGBA", (length + height, height * 8 // 5))
        pen = ImageDraw.Draw(plate)
        pen.rounded_rectangle((0, 0, plate.width - 1, plate.height - 1), height // 3, "#101418b4")
        pen.text((height // 2, plate.height // 2), text, "white", font, anchor="lm")
        return plate


class CostmapConfig(OverlayConfig):
    costmap: CostmapKind | None = key(
        None, "Which one. The default is the global one, if there is one."
    )
    robot: str | None = key(None, "Whose. The default is the first by name that has one.")


class Costmap(Overlay[CostmapConfig]):
    """What Nav2 saw: a recorded costmap, with the plan and the robot."""

    config_type = CostmapConfig

    def check_source(self, moment: Moment) -> None:
        self._chosen(moment)

    def _chosen(self, moment: Moment) -> tuple[Navigation, str, CostmapKind]:
        navigation: Navigation | None = getattr(moment, "navigation", None)
        if navigation is None:
            raise InputError("the costmap overlay draws from a recording: add --state")
        if not (costmaps := navigation.costmaps):
            raise InputError(
                "the recording has no costmap to draw: a run keeps them only if it is on ROS, and "
                "Nav2 publishes them in a robot's namespace"
            )
        robot = self.config.robot or next(iter(costmaps))
        if robot not in costmaps:
            raise InputError(f"no costmap of {robot!r} was recorded, only of {', '.join(costmaps)}")
        kinds = costmaps[robot]
        if (kind := self.config.costmap or kinds[0]) not in kinds:
            raise InputError(
                f"no {kind} costmap of {robot!r} was recorded, only the {kinds[0]} one"
            )
        return navigation, robot, kind

    def draw(self, moment: Moment, frame: Size) -> Image.Image:
        navigation, robot, kind = self._chosen(moment)
        most, title = Size(frame.width * 2 // 5, frame.height // 2), f"{robot}: {kind} costmap"
        if self.config.width:
            width = _width(self.config.width, frame.width)
            most = Size(width, 2 * width)
        return costmap_picture(navigation.belief(robot, kind, moment.sim_time), title, most)


_font = functools.cache(ImageFont.load_default)
_BUILT_IN: dict[str, type[Overlay[Any]]] = {"clock": Clock, "costmap": Costmap}


def available() -> list[str]:
    return sorted({*_BUILT_IN, *entry_points(group=_GROUP).names})


def create(request: str) -> Overlay[Any]:
    """Make an overlay from a name, or from `{"name": {options}}`. Raises InputError."""
    name, options = request, None
    if request.lstrip().startswith("{"):
        node = parse_yaml(request, _FLAG.file, lines=False)
        if not isinstance(node, Table) or len(node) != 1:
            raise InputError('--overlay takes a name, or one name with options: {"clock": {...}}')
        ((name, options),) = node.items()
    kind = _BUILT_IN.get(name) or _installed(name)
    config: Any = require(
        kind.config_type, Table(_FLAG) if options is None else options, _FLAG, name
    )
    return kind(config)


def _installed(name: str) -> type[Overlay[Any]]:
    for entry in entry_points(group=_GROUP, name=name):
        try:
            kind = entry.load()
        except (ImportError, AttributeError) as error:
            raise InputError(f"the overlay {name!r} cannot be loaded: {error}") from None
        if not (isinstance(kind, type) and issubclass(kind, Overlay)):
            raise InputError(f"the overlay {name!r} ({entry.value}) is not a subclass of Overlay")
        return kind
    raise InputError(f"no overlay named {name!r}; those installed are {', '.join(available())}")


def _width(width: float, frame_width: int) -> int:
    return max(round(width * (frame_width if width <= 1 else 1)), 1)


def paint(overlay: Overlay[Any], moment: Moment, frame: Image.Image) -> None:
    inset, config = overlay.draw(moment, Size(*frame.size)), overlay.config
    if inset is None:
        return
    inset = inset.convert("RGBA")
    if config.width:
        width = _width(config.width, frame.width)
        height = max(round(inset.height * width / inset.width), 1)
        inset = inset.resize((width, height), Image.Resampling.LANCZOS)
    margin = config.margin
    x = margin if config.anchor.endswith("left") else frame.width - inset.width - margin
    y = margin if config.anchor.startswith("top") else frame.height - inset.height - margin
    frame.paste(inset, (x, y), inset)
