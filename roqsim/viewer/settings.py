"""The preferences that outlast a run, and their file."""

import contextlib
import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import Field, ValidationError

from roqsim.core.config import Config, key
from roqsim.errors import InputError, suggest
from roqsim.files import write_bytes
from roqsim.world.nodes import Table, plain
from roqsim.world.yaml_reader import read_yaml

VERSION = 1
Preset = Literal["fast", "balanced", "high", "ultra"]
_Share = Annotated[float, Field(ge=0, le=1)]
# Wall seconds from the last change to writing the file.
_DELAY = 0.75


class Settings(Config):
    """Each description is the label in the panels."""

    quality: Literal["auto", "fast", "balanced", "high", "ultra", "custom"] = key("auto", "Quality")
    shadows: bool = key(True, "Shadows")
    shadow_type: Literal["pcf", "pcss"] = key("pcf", "Shadow filter")
    shadow_resolution: Literal[1024, 2048, 4096] = key(2048, "Shadow map")
    reflections: bool = key(True, "Reflections")
    ambient_occlusion: bool = key(False, "Ambient occlusion")
    bloom: float = key(0.0, "Bloom", ge=0, le=1)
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
    """Of a setting that is a number."""
    found = {
        side: getattr(bound, side)
        for bound in Settings.model_fields[name].metadata
        for side in ("ge", "le")
        if hasattr(bound, side)
    }
    return (found["ge"], found["le"]) if found else None


def settings_path() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "roqsim/viewer.yaml")


class Preferences:
    """`values` are those in force. What is wrong with the file goes to `complain`.

    A file with a fault keeps its sound keys, and is copied to NAME.bad before it is replaced.
    """

    def __init__(self, path: Path, complain: Callable[[str], None], *, save: bool) -> None:
        self.path = path
        self._complain, self._save = complain, save
        self._automatic: Preset = "balanced"
        self._damaged = False
        self._changed: float | None = None
        self.values = Settings()
        try:
            if os.path.exists(path):
                self._read(read_yaml(path))
        except InputError as error:
            self._fault(f"{error}; the default settings are used")
        self._apply({})

    def _fault(self, text: str) -> None:
        self._damaged = True
        self._complain(text)

    def _read(self, table: Any) -> None:
        if not isinstance(table, Table):
            if table is None:
                return
            raise InputError(f"{self.path} is not a mapping of settings")
        if (version := table.get("version", VERSION)) != VERSION:
            self._save = False
            raise InputError(f"{self.path} has version {version!r}, not {VERSION}")
        for name, value in plain(table.without("version")).items():
            if name not in _NAMES:
                self._fault(
                    f"{table.at(name)}: unknown setting {name!r}{suggest(name, _NAMES, most=0)}"
                )
                continue
            try:
                self._apply({name: value})
            except ValidationError as error:
                self._fault(f"{table.at(name)}: {name} is left out: {error.errors()[0]['msg']}")

    def _apply(self, changes: dict[str, Any]) -> None:
        """Numbers are clamped. Touching what a preset decides makes the quality custom."""
        values = dict(self.values)
        for name, value in changes.items():
            if (span := limits(name)) and type(value) in (int, float) and value == value:
                value = max(span[0], min(value, span[1]))
            if name in _PRESET_KEYS and value != values[name] and "quality" not in changes:
                values["quality"] = "custom"
            values[name] = value
        quality = Settings.model_validate(values).quality
        preset = PRESETS.get(self._automatic if quality == "auto" else quality, {})
        self.values = Settings.model_validate(values | preset)

    def choose_automatically(self, preset: Preset) -> None:
        """What `auto` stands for on this screen."""
        self._automatic = preset
        self._apply({})

    def change(self, **changes: Any) -> None:
        self._apply(changes)
        self._changed = time.monotonic()

    def reset_rendering(self) -> None:
        self.change(**{name: Settings.model_fields[name].default for name in RENDERING})

    def flush(self, *, now: bool = False) -> None:
        if self._changed is None or not (now or time.monotonic() - self._changed > _DELAY):
            return
        self._changed = None
        if not self._save:
            return
        implied = () if self.values.quality == "custom" else _PRESET_KEYS
        stated = self.values.model_dump(mode="json", exclude_defaults=True, exclude=set(implied))
        text = yaml.safe_dump({"version": VERSION, **stated}, sort_keys=False, allow_unicode=True)
        if self._damaged:
            self._damaged = False
            with contextlib.suppress(OSError):
                shutil.copyfile(self.path, f"{self.path}.bad")
        try:
            write_bytes(self.path, text.encode())
        except InputError as error:
            self._save = False
            self._complain(f"{error}; the settings last for this run only")
