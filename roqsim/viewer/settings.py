"""The preferences that are kept between runs, and their file."""

import contextlib
import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import yaml
from pydantic import BeforeValidator, Field, ValidationError

from roqsim.core.config import Config, key
from roqsim.errors import InputError, suggest
from roqsim.outputs.file_kinds import EDITED
from roqsim.outputs.files import write_bytes
from roqsim.render.weather import DEFAULT_HOUR, parse_hour
from roqsim.viewer.pane_tree import Saved
from roqsim.world.parsing.nodes import Table, plain
from roqsim.world.parsing.yaml_reader import read_yaml

VERSION = 1
Preset = Literal["fast", "balanced", "high", "ultra"]
_Share = Annotated[float, Field(ge=0, le=1)]
# Wall seconds from the last change to writing the file.
_DELAY = 0.75


def _hour(value: object) -> object:
    return parse_hour(value) if isinstance(value, str) else value


class Settings(Config):
    """Each field's description is its label in the panels."""

    quality: Literal["auto", "fast", "balanced", "high", "ultra", "custom"] = key("auto", "Quality")
    shadows: bool = key(True, "Shadows")
    shadow_type: Literal["pcf", "pcss"] = key("pcf", "Shadow filter")
    shadow_resolution: Literal[1024, 2048, 4096] = key(2048, "Shadow map")
    reflections: bool = key(True, "Reflections")
    ambient_occlusion: bool = key(False, "Ambient occlusion")
    bloom: float = key(0.0, "Bloom", ge=0, le=1)
    weather: Literal["none", "clear", "haze", "overcast", "fog", "rain", "snow", "night"] = key(
        "none", "Weather"
    )
    time_of_day: Annotated[float, BeforeValidator(_hour)] = key(
        DEFAULT_HOUR, "Time of day", ge=0, le=24
    )
    world_lights: bool = key(False, "Use the world's own lights")
    light_strength: float = key(1.0, "Sun", ge=0, le=2)
    light_yaw_deg: float = key(60.0, "Sun's yaw", ge=-180, le=180)
    light_pitch_deg: float = key(-58.0, "Sun's pitch", ge=-90, le=0)
    ambient_strength: float = key(1.0, "Ambient", ge=0, le=3)
    tone_mapping: Literal["pbr_neutral", "aces", "aces_legacy", "filmic", "linear"] = key(
        "pbr_neutral", "Tone mapping"
    )
    exposure: float = key(0.0, "Exposure", ge=-3, le=3)
    contrast: float = key(1.0, "Contrast", ge=0, le=2)
    saturation: float = key(1.0, "Saturation", ge=0, le=2)
    fog_density: float = key(0.0, "Fog", ge=0, le=0.2)
    vignette: bool = key(False, "Vignette")
    sky: bool = key(True, "Sky")
    background: tuple[_Share, _Share, _Share] = key((0.55, 0.65, 0.8), "Background")
    camera_speed: float = key(2.0, "Speed, m/s", ge=0.1, le=20)
    camera_fov_deg: float = key(0.0, "Field of view", ge=0, le=120)
    camera_near: float = key(0.03, "Near clip, m", ge=0.001, le=1)
    camera_far: float = key(500.0, "Far clip, m", ge=10, le=5000)
    theme: Literal["dark", "light"] = key("dark", "Theme")
    ui_scale: float = key(1.0, "Scale", ge=0.6, le=2.5)
    max_fps: float = key(60.0, "Most frames/s", ge=1, le=240)
    update_rate_hz: float = key(60.0, "Updates/s", ge=15, le=120)
    auto_connect: bool = key(True, "Auto-connect")
    recent_connections: tuple[str, ...] = key((), "Recent", max_length=8)
    resource_dirs: tuple[str, ...] = key((), "Resource folders", max_length=100)
    panes: Saved | None = key(None, "Panes")


_PRESET_KEYS = ("shadows", "shadow_type", "shadow_resolution", "reflections", "ambient_occlusion")
PRESETS = {
    name: dict(zip(_PRESET_KEYS, values, strict=True))
    for name, values in {
        "fast": (False, "pcf", 1024, False, False),
        "balanced": (True, "pcf", 2048, True, False),
        "high": (True, "pcf", 4096, True, True),
        "ultra": (True, "pcss", 4096, True, True),
    }.items()
}
_NAMES = list(Settings.model_fields)
RENDERING = _NAMES[: _NAMES.index("camera_speed")]


def limits(name: str) -> tuple[float, float] | None:
    """The lowest and highest value of a numeric setting, or None for any other setting."""
    found = {
        side: getattr(bound, side)
        for bound in Settings.model_fields[name].metadata
        for side in ("ge", "le")
        if hasattr(bound, side)
    }
    return (found["ge"], found["le"]) if found else None


def settings_path() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "roqsim/viewer.yaml")


def _changed(settings: Settings, changes: dict[str, Any], automatic: Preset) -> Settings:
    """Apply `changes`, clamping numbers. Changing a preset's setting makes the quality `custom`."""
    values = dict(settings)
    for name, value in changes.items():
        if (span := limits(name)) and type(value) in (int, float) and value == value:
            value = max(span[0], min(value, span[1]))
        if name in _PRESET_KEYS and value != values[name] and "quality" not in changes:
            values["quality"] = "custom"
        values[name] = value
    quality = Settings.model_validate(values).quality
    preset = PRESETS.get(automatic if quality == "auto" else quality, {})
    return Settings.model_validate(values | preset)


class _Stored(NamedTuple):
    """The contents of a settings file. A file of another version is `foreign`, and is never written."""

    values: Settings
    faults: list[str]
    foreign: bool = False


def _read(path: Path) -> _Stored:
    """Read the valid keys of the file, and list the faults of the others."""
    values, faults, instead = Settings(), list[str](), "the default settings are used"
    try:
        table = read_yaml(path) if os.path.exists(path) else None
    except InputError as error:
        return _Stored(values, [f"{error}; {instead}"])
    if table is None:
        return _Stored(values, faults)
    if not isinstance(table, Table):
        return _Stored(values, [f"{path} is not a mapping of settings; {instead}"])
    if (version := table.get("version", VERSION)) != VERSION:
        fault = f"{path} has version {version!r}, not {VERSION}; {instead}"
        return _Stored(values, [fault], foreign=True)
    stated = plain(table.without("version"))
    for name in sorted(stated, key=lambda name: name != "quality"):  # The rest refine a preset.
        if name not in _NAMES:
            faults.append(
                f"{table.at(name)}: unknown setting {name!r}{suggest(name, _NAMES, most=0)}"
            )
            continue
        changes = {name: stated[name]}
        if name in _PRESET_KEYS and values.quality == "auto":
            changes["quality"] = "custom"
        try:
            values = _changed(values, changes, "balanced")
        except ValidationError as error:
            faults.append(f"{table.at(name)}: {name} is left out: {error.errors()[0]['msg']}")
    return _Stored(values, faults)


class Preferences:
    """`values` are the settings in force. Faults in the file are reported to `complain`.

    Several viewers may share the file, so each rereads it and writes only its own changes. A file
    with a fault is copied to NAME.bad before it is replaced. `on_change` hears of the user's changes.
    """

    def __init__(self, path: Path, complain: Callable[[str], None], *, save: bool) -> None:
        self.path = path
        self.on_change: Callable[[dict[str, Any]], None] = lambda changes: None
        self._complain, self._save = complain, save
        self._automatic: Preset = "balanced"
        self._unsaved: set[str] = set()
        self._last_change = 0.0
        self.values, faults, _ = _read(path)
        for fault in faults:
            complain(fault)

    def choose_automatically(self, preset: Preset) -> None:
        """Set the preset that the quality `auto` stands for on this screen."""
        self._automatic = preset
        self.values = _changed(self.values, {}, preset)

    def change(self, **changes: Any) -> None:
        self.adopt(changes)
        self.on_change(changes)

    def adopt(self, changes: dict[str, Any]) -> None:
        """Take changes that were made elsewhere, such as in another pane."""
        self.values = _changed(self.values, changes, self._automatic)
        self._unsaved.update(changes)
        if not self._unsaved.isdisjoint(quality := ("quality", *_PRESET_KEYS)):
            self._unsaved.update(quality)
        self._last_change = time.monotonic()

    def reset_rendering(self) -> None:
        self.change(**{name: Settings.model_fields[name].default for name in RENDERING})

    def flush(self, *, now: bool = False) -> None:
        due = now or time.monotonic() - self._last_change > _DELAY
        if not (self._save and self._unsaved and due):
            return
        changes = {name: getattr(self.values, name) for name in self._unsaved}
        self._unsaved.clear()
        if (stored := _read(self.path)).foreign:
            return
        values = stored.values.model_copy(update=changes)
        implied = () if values.quality == "custom" else _PRESET_KEYS
        stated = values.model_dump(mode="json", exclude_defaults=True, exclude=set(implied))
        text = yaml.safe_dump({"version": VERSION, **stated}, sort_keys=False, allow_unicode=True)
        if stored.faults:
            with contextlib.suppress(OSError):
                shutil.copyfile(self.path, f"{self.path}.bad")
        try:
            write_bytes(self.path, text.encode(), EDITED)
        except InputError as error:
            self._save = False
            self._complain(f"{error}; the settings last for this run only")
