"""Widgets that several panels use."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, get_args, get_origin

from mujoco.studio.dear_imgui import dear_imgui as imgui
from mujoco.studio.implot import implot

from roqsim.viewer.app import App
from roqsim.viewer.settings import Settings, limits

GREEN, AMBER, RED = (0.3, 0.75, 0.4), (0.95, 0.65, 0.15), (0.95, 0.35, 0.3)
_MIN_PLOT_MARGIN = 0.01  # Without it, rounding noise would fill a plot.
FIXED = (
    int(imgui.WindowFlags.NoTitleBar)
    | int(imgui.WindowFlags.NoResize)
    | int(imgui.WindowFlags.NoMove)
    | int(imgui.WindowFlags.NoDocking)
    | int(imgui.WindowFlags.NoSavedSettings)
    | int(imgui.WindowFlags.NoFocusOnAppearing)
    | int(imgui.WindowFlags.NoNav)
)


def plain(text: str) -> str:
    """Make text from a file or a server safe as a label, in which `##` would hide the rest."""
    return "".join(filter(str.isprintable, text[:300])).replace("##", "# #")


@contextmanager
def window(
    name: str,
    at: tuple[float, float],
    size: tuple[float, float] = (0, 0),
    pivot: tuple[float, float] = (0, 0),
    flags: int = 0,
) -> Iterator[None]:
    """A size of 0 fits the contents. A window with a `pivot` floats above the others, with a border."""
    imgui.SetNextWindowPos(imgui.Vec2(*at), 0, imgui.Vec2(*pivot))
    imgui.SetNextWindowSize(imgui.Vec2(*size))
    imgui.SetNextWindowBgAlpha(1.0)
    imgui.PushStyleVar(imgui.StyleVar.WindowBorderSize, 1.0 if any(pivot) else 0.0)
    behind = 0 if any(pivot) else int(imgui.WindowFlags.NoBringToFrontOnFocus)
    imgui.Begin(name, None, FIXED | behind | flags)
    imgui.PopStyleVar()
    yield
    imgui.End()


@contextmanager
def enabled(condition: object) -> Iterator[None]:
    imgui.BeginDisabled(not condition)
    yield
    imgui.EndDisabled()


@contextmanager
def scope(name: str | int) -> Iterator[None]:
    imgui.PushID(name)
    yield
    imgui.PopID()


def section(title: str, *, opened: bool = True) -> bool:
    return bool(imgui.CollapsingHeader(title, imgui.TreeNodeFlags.DefaultOpen if opened else 0))


def tabs(name: str, pages: Iterable[tuple[str, Callable[[], object]]]) -> None:
    """A page's label is `shown###name`. If the two differ, the name is its tooltip."""
    if not imgui.BeginTabBar(name):
        return
    for label, draw in pages:
        shown, _, title = label.partition("###")
        chosen = imgui.BeginTabItem(label, int(imgui.TabItemFlags.NoTooltip))
        if title and not shown.startswith(title):
            imgui.SetItemTooltip(title)
        if chosen:
            imgui.BeginChild("page", imgui.Vec2(0, 0), 0, imgui.WindowFlags.NoBackground)
            imgui.PushItemWidth(imgui.GetContentRegionAvail().x * 0.56)
            draw()
            imgui.PopItemWidth()
            imgui.EndChild()
            imgui.EndTabItem()
    imgui.EndTabBar()


def button(
    app: App, label: str, action: Callable[..., object], *arguments: Any, tip: str = ""
) -> None:
    if imgui.Button(label):
        app.notices.attempt(action, *arguments)
    if tip:
        imgui.SetItemTooltip(tip)


def note(text: str, color: tuple[float, float, float] | None = None) -> None:
    """Wrapped text, which is grey unless `color` is given."""
    tint = imgui.Vec4(*color, 1) if color else imgui.GetStyleColorVec4(imgui.Col.TextDisabled)
    imgui.PushStyleColor(imgui.Col.Text, tint)
    imgui.TextWrapped(text)
    imgui.PopStyleColor()


def facts(name: str, rows: Iterable[tuple[str, object]]) -> None:
    if imgui.BeginTable(name, 2):
        imgui.TableSetupColumn("", imgui.TableColumnFlags.WidthFixed)
        imgui.TableSetupColumn("", imgui.TableColumnFlags.WidthStretch)
        for label, value in rows:
            imgui.TableNextColumn()
            imgui.TextDisabled(label)
            imgui.TableNextColumn()
            imgui.TextWrapped(str(value))
        imgui.EndTable()


def numbers(values: Iterable[float], unit: str = "") -> str:
    return "  ".join([*(f"{round(value, 3) + 0.0:.3f}" for value in values), unit]).strip()


def check(label: str, owner: object, name: str) -> None:
    setattr(owner, name, imgui.Checkbox(label, getattr(owner, name))[1])


def member(label: str, chosen: set[Any], item: object, *, inverted: bool = False) -> None:
    """A checkbox for whether `item` is in a set."""
    if imgui.Checkbox(label, (item in chosen) != inverted)[0]:
        chosen ^= {item}


def slider(
    label: str, owner: object, name: str, low: float, high: float, form: str = "%.2f"
) -> None:
    value, clamp = getattr(owner, name), imgui.SliderFlags.AlwaysClamp
    if isinstance(value, int):
        changed, value = imgui.SliderInt(label, value, int(low), int(high), "%d", clamp)
    else:
        changed, value = imgui.SliderFloat(label, value, low, high, form, clamp)
    if changed:
        setattr(owner, name, value)


def choice(label: str, value: Any, choices: Sequence[Any]) -> Any:
    names = [str(option).replace("_", " ") for option in choices]
    return choices[imgui.Combo(label, choices.index(value), names)[1]]


def entry(label: str, hint: str, text: str, reserve: float = 0.0) -> tuple[bool, str]:
    """A text field as wide as the panel less `reserve` ems. Returns (Enter was hit, text)."""
    imgui.SetNextItemWidth(-1 - reserve * imgui.GetFontSize())
    text = imgui.InputTextWithHint(f"##{label}", hint, text)[1]
    return bool(imgui.IsItemDeactivated() and imgui.IsKeyPressed(imgui.Key.Enter)), text


def settings(app: App, *names: str) -> None:
    """Draw each of the named settings with the widget that suits its type."""
    for name in names:
        field, old = Settings.model_fields[name], getattr(app.settings, name)
        label, value = str(field.description), old
        if isinstance(old, bool):
            value = imgui.Checkbox(label, old)[1]
        elif get_origin(field.annotation) is Literal:
            value = choice(label, old, get_args(field.annotation))
        elif span := limits(name):
            changed, moved = imgui.SliderFloat(
                label, old, *span, "%.0f" if span[1] - span[0] > 50 else "%.3g"
            )
            value = round(moved, 4) if changed else old
        elif (edit := imgui.ColorEdit3(label, old, imgui.ColorEditFlags.NoInputs))[0]:
            value = tuple(round(min(max(part, 0.0), 1.0), 3) for part in edit[1])
        if value != old:
            app.preferences.change(**{name: value})


def plot(
    title: str,
    lines: Sequence[tuple[str, Sequence[float], Sequence[float]]],
    ems: float,
    now: float | None = None,
    labels: tuple[str, str] = ("", ""),
) -> None:
    """Plot `lines`, `ems` high. A vertical line marks the time `now`."""
    if implot.BeginPlot(title, imgui.Vec2(-1, ems * imgui.GetFontSize()), implot.Flags.NoMenus):
        implot.SetupAxes(*labels, implot.AxisFlags.AutoFit, 0)
        known = [value for _, _, values in lines for value in values if math.isfinite(value)] or [0]
        margin = max(0.1 * (max(known) - min(known)), _MIN_PLOT_MARGIN)
        low, high = min(known) - margin, max(known) + margin
        implot.SetupAxisLimits(implot.Axis.Y1, low, high, implot.Cond.Always)
        implot.SetupLegend(implot.Location.NorthWest)
        for label, times, values in lines:
            implot.PlotLine(label, times, values)
        if now is not None:
            implot.PlotLine("##now", [now, now], [low, high])
        implot.EndPlot()
