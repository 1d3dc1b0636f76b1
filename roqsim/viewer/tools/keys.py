"""The keyboard. The help is made from the same table."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NamedTuple

from roqsim.core.commands import Write
from roqsim.geometry import Twist
from roqsim.viewer.sources.source import Ability
from roqsim.viewer.tools.controls import Controls

if TYPE_CHECKING:
    from roqsim.viewer.app import App

Situation = Literal["any", "runs", "live", "session", "replay", "shots", "push", "place"]


class Binding(NamedTuple):
    """`keys` are chords with " or " between them. With no `act`, it is only a line of the help."""

    keys: str
    meaning: str
    when: Situation = "any"
    act: Callable[["App"], object] | None = None


def _add_shot(app: "App") -> None:
    if app.shots:
        app.shots.add(app.camera)


def _toggle_camera_take(app: "App") -> None:
    if app.shots:
        app.shots.toggle_take()


_BINDINGS = (
    Binding("Click", "Select, or set a point of the ruler"),
    Binding("Drag", "Orbit"),
    Binding("Right or middle drag", "Pan"),
    Binding("Wheel", "Zoom"),
    Binding("Shift+drag", "Push a body", "push"),
    Binding("Ctrl+drag", "Pull a body on a wire", "push"),
    Binding("Space", "Pause or resume", "runs", lambda app: app.toggle_pause()),
    Binding("Period", "One step or frame on", "runs", lambda app: app.step(1)),
    Binding("Shift+Period", "Ten on", "runs", lambda app: app.step(10)),
    Binding("Comma", "One frame back", "replay", lambda app: app.step(-1)),
    Binding("Shift+Comma", "Ten back", "replay", lambda app: app.step(-10)),
    Binding("Left, Right", "Scrub; with Shift, faster", "replay"),
    Binding("Arrows", "Drive the selected robot; with Shift, sideways", "session"),
    Binding("W A S D, Q E", "Move the camera; with Shift, faster"),
    Binding("F10", "Flight with the arrows and Page keys", "any", lambda app: app.toggle_flight()),
    Binding("F", "Frame the scene", "any", lambda app: app.frame_scene()),
    Binding("C", "Frame the selection", "any", lambda app: app.frame_selection()),
    Binding("T", "Track the selection", "any", lambda app: app.toggle_tracking()),
    Binding("R", "Reset the camera", "any", lambda app: app.reset_camera()),
    Binding("M", "Ruler, angle, off", "any", lambda app: app.measure.cycle()),
    Binding("G", "Pose gizmo; again to apply", "place", lambda app: app.toggle_gizmo()),
    Binding("Escape", "End the tool, or deselect", "any", lambda app: app.escape()),
    Binding("F8", "Save the view into the world", "live", lambda app: app.offer_view()),
    Binding("F8", "Play or pause", "replay", lambda app: app.toggle_pause()),
    Binding("F9", "Start or end a take", "session", lambda app: app.toggle_take()),
    Binding("F9", "Add a shot", "shots", _add_shot),
    Binding("Shift+F9", "Start or end a camera take", "shots", _toggle_camera_take),
    Binding("F12 or P", "Screenshot", "any", lambda app: app.screenshot()),
    Binding("Tab", "Left panel", "any", lambda app: app.layout.toggle("left")),
    Binding("Shift+Tab", "Inspector", "any", lambda app: app.layout.toggle("right")),
    Binding("F1", "This list", "any", lambda app: app.layout.toggle("help")),
    Binding("Ctrl+Q", "Quit", "any", lambda app: app.quit()),
)
_HELD = (*"WASDQE", "UpArrow", "DownArrow", "LeftArrow", "RightArrow", "PageUp", "PageDown")
_CHORDS = (chord for binding in _BINDINGS if binding.act for chord in binding.keys.split(" or "))
KEYS = {*_HELD, *(chord.rpartition("+")[2] for chord in _CHORDS)}


def bindings(app: "App") -> list[Binding]:
    """Those that do something with what is open."""
    replaying = app.source.timeline is not None
    holds: dict[Situation, object] = {
        "any": True,
        "runs": replaying or app.can(Ability.RUN),
        "live": not replaying,
        "session": app.can(Ability.SESSION),
        "replay": replaying,
        "shots": app.shots,
        "push": app.can(Ability.PUSH),
        "place": app.can(Ability.PLACE),
    }
    return [binding for binding in _BINDINGS if holds[binding.when]]


class Keyboard:
    """`speed` and `turn_rate` drive a robot, in m/s and rad/s. Its own limits still hold."""

    def __init__(self) -> None:
        self.speed = 0.5
        self.turn_rate = 1.0
        self._driven = ""

    def update(self, app: "App", controls: Controls) -> None:
        prefix = "Ctrl+" * controls.ctrl + "Shift+" * controls.shift
        chords = {prefix + key for key in controls.hit}
        for binding in bindings(app) if chords else ():
            if binding.act and chords.intersection(binding.keys.split(" or ")):
                app.notices.attempt(binding.act, app)
        ahead, right = (
            controls.axis("UpArrow", "DownArrow"),
            controls.axis("RightArrow", "LeftArrow"),
        )
        travel = [controls.axis(*pair) for pair in ("WS", "DA", "EQ")]
        if app.camera.flying:
            flown = ahead, right, controls.axis("PageUp", "PageDown")
            travel = [a or b for a, b in zip(travel, flown, strict=True)]
            ahead = right = 0
        if any(travel) and not controls.ctrl:
            metres = app.settings.camera_speed * controls.seconds * (3 if controls.shift else 1)
            app.camera.travel(*(metres * sign for sign in travel))
        if (timeline := app.source.timeline) and right:
            seconds = controls.seconds * (10 if controls.shift else 1)
            timeline.scrub(right * seconds, nudge=bool({"LeftArrow", "RightArrow"} & controls.hit))
        self._drive(app, ahead, right, sideways=controls.shift)

    def _drive(self, app: "App", ahead: int, right: int, *, sideways: bool) -> None:
        """One stop follows the last key, and then `cmd_vel` is left to others."""
        robot = app.drivable if ahead or right else None
        endpoint = robot.cmd_vel if robot else ""
        if self._driven not in ("", endpoint):
            app.send(Write(self._driven, Twist()))
        self._driven = endpoint
        if endpoint:
            left, turn = (-right * self.speed, 0.0) if sideways else (0.0, -right * self.turn_rate)
            app.repeat(Write(endpoint, Twist((ahead * self.speed, left, 0.0), (0.0, 0.0, turn))))
