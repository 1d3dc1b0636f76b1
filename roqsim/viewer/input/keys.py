"""The key bindings. The help window is made from the same table."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from roqsim.core.commands import Write
from roqsim.geometry import Twist
from roqsim.viewer.sources.source import Ability
from roqsim.viewer.state import ViewerState
from roqsim.viewer.tools.controls import Controls

Situation = Literal["any", "runs", "live", "session", "replay", "shots", "push", "place"]


class Binding(NamedTuple):
    """`keys` are shortcuts joined by " or ". A binding with no `act` appears only in the help."""

    keys: str
    meaning: str
    when: Situation = "any"
    act: Callable[[ViewerState], object] | None = None


def _add_shot(viewer: ViewerState) -> None:
    if viewer.shots:
        viewer.shots.add(viewer.camera)


def _toggle_camera_take(viewer: ViewerState) -> None:
    if viewer.shots:
        viewer.shots.toggle_take()


_BINDINGS = (
    Binding("Click", "Select, or set a point of the ruler"),
    Binding("Drag", "Orbit"),
    Binding("Right or middle drag", "Pan"),
    Binding("Wheel", "Zoom"),
    Binding("Shift+drag", "Push a body", "push"),
    Binding("Ctrl+drag", "Pull a body on a wire", "push"),
    Binding("Space", "Pause or resume", "runs", ViewerState.toggle_pause),
    Binding("Period", "One step or frame forward", "runs", lambda viewer: viewer.step(1)),
    Binding("Shift+Period", "Ten forward", "runs", lambda viewer: viewer.step(10)),
    Binding("Comma", "One frame back", "replay", lambda viewer: viewer.step(-1)),
    Binding("Shift+Comma", "Ten back", "replay", lambda viewer: viewer.step(-10)),
    Binding("Left, Right", "Scrub; with Shift, faster", "replay"),
    Binding("Arrows", "Drive the selected robot; with Shift, sideways", "session"),
    Binding("W A S D, Q E", "Move the camera; with Shift, faster"),
    Binding("F10", "Flight with the arrows and Page keys", "any", ViewerState.toggle_flight),
    Binding("F", "Frame the scene", "any", ViewerState.frame_scene),
    Binding("C", "Frame the selection", "any", ViewerState.frame_selection),
    Binding("T", "Track the selection", "any", ViewerState.toggle_tracking),
    Binding("R", "Reset the camera", "any", ViewerState.reset_camera),
    Binding("M", "Ruler, angle, off", "any", lambda viewer: viewer.measure.cycle()),
    Binding("G", "Pose gizmo; again to apply", "place", ViewerState.toggle_gizmo),
    Binding("Escape", "End the tool, or deselect", "any", ViewerState.escape),
    Binding("F8", "Save the view into the world", "live", ViewerState.offer_view),
    Binding("F8", "Play or pause", "replay", ViewerState.toggle_pause),
    Binding("F9", "Start or end a take", "session", ViewerState.toggle_take),
    Binding("F9", "Add a shot", "shots", _add_shot),
    Binding("Shift+F9", "Start or end a camera take", "shots", _toggle_camera_take),
    Binding("F12 or P", "Screenshot", "any", ViewerState.screenshot),
    Binding("F11", "Full screen", "any", ViewerState.toggle_full_screen),
    Binding("Tab", "Left panel", "any", lambda viewer: viewer.layout.toggle("left")),
    Binding("Shift+Tab", "Inspector", "any", lambda viewer: viewer.layout.toggle("right")),
    Binding("F1", "This list", "any", lambda viewer: viewer.layout.toggle("help")),
    Binding("Ctrl+Q", "Quit", "any", ViewerState.quit),
)
_HELD = (*"WASDQE", "UpArrow", "DownArrow", "LeftArrow", "RightArrow", "PageUp", "PageDown")
_CHORDS = (chord for binding in _BINDINGS if binding.act for chord in binding.keys.split(" or "))
KEYS = {*_HELD, *(chord.rpartition("+")[2] for chord in _CHORDS)}


def bindings(viewer: ViewerState) -> list[Binding]:
    """The bindings that apply to the open source."""
    replaying = viewer.source.timeline is not None
    holds: dict[Situation, object] = {
        "any": True,
        "runs": replaying or viewer.can(Ability.RUN),
        "live": not replaying,
        "session": viewer.can(Ability.SESSION),
        "replay": replaying,
        "shots": viewer.shots,
        "push": viewer.can(Ability.PUSH),
        "place": viewer.can(Ability.PLACE),
    }
    return [binding for binding in _BINDINGS if holds[binding.when]]


class Keyboard:
    """`speed` (m/s) and `turn_rate` (rad/s) drive a robot, within the robot's own limits."""

    def __init__(self) -> None:
        self.speed = 0.5
        self.turn_rate = 1.0
        self._driven = ""

    def update(self, viewer: ViewerState, controls: Controls) -> None:
        prefix = "Ctrl+" * controls.ctrl + "Shift+" * controls.shift
        chords = {prefix + key for key in controls.hit}
        for binding in bindings(viewer) if chords else ():
            if binding.act and chords.intersection(binding.keys.split(" or ")):
                viewer.notices.attempt(binding.act, viewer)
        ahead = controls.axis("UpArrow", "DownArrow")
        right = controls.axis("RightArrow", "LeftArrow")
        travel = [controls.axis(*pair) for pair in ("WS", "DA", "EQ")]
        if viewer.camera.flying:
            flown = ahead, right, controls.axis("PageUp", "PageDown")
            travel = [a or b for a, b in zip(travel, flown, strict=True)]
            ahead = right = 0
        if any(travel) and not controls.ctrl:
            metres = viewer.settings.camera_speed * controls.seconds * (3 if controls.shift else 1)
            viewer.camera.travel(*(metres * sign for sign in travel))
        if (timeline := viewer.source.timeline) and right:
            seconds = controls.seconds * (10 if controls.shift else 1)
            timeline.scrub(right * seconds, nudge=bool({"LeftArrow", "RightArrow"} & controls.hit))
        self._drive(viewer, ahead, right, sideways=controls.shift)

    def _drive(self, viewer: ViewerState, ahead: int, right: int, *, sideways: bool) -> None:
        """Releasing the keys sends one stop, after which other publishers can use `cmd_vel`."""
        robot = viewer.drivable if ahead or right else None
        endpoint = robot.cmd_vel if robot else ""
        if self._driven not in ("", endpoint):
            viewer.send(Write(self._driven, Twist()))
        self._driven = endpoint
        if endpoint:
            left, turn = (-right * self.speed, 0.0) if sideways else (0.0, -right * self.turn_rate)
            viewer.repeat(Write(endpoint, Twist((ahead * self.speed, left, 0.0), (0.0, 0.0, turn))))
