"""Pictures of a query: paths over the floor plan, or series over time."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from numpy.typing import NDArray

from roqsim.errors import InputError
from roqsim.export import solids
from roqsim.export.series import Column
from roqsim.optics.imaging import VISIBLE_GROUPS
from roqsim.outputs import file_kinds
from roqsim.outputs.files import replacing
from roqsim.physics.state import State
from roqsim.recording.analysis.query import Query, Subject

Series = Mapping[Column, NDArray[Any]]

# The floor plan shows what lies between these heights in metres, which leaves out the floor and the roof.
_LOWEST, _HIGHEST = 0.02, 2.0
_STILL = 0.01
_MOST_PANELS, _MOST_IN_LEGEND, _MOST_SCANS = 12, 12, 2000
_UNITS = {
    "position": "m",
    "twist.linear": "m/s",
    "twist.angular": "rad/s",
    "yaw": "rad",
    "angular_velocity": "rad/s",
    "linear_acceleration": "m/s²",
}
_JOINT_UNITS = {"position": "rad or m", "velocity": "rad/s or m/s", "effort": "N m or N"}
_CONSTANTS = ("angle_min", "angle_increment", "range_min", "range_max")


def draw(query: Query, series: Series, path: Path, *, over_floor: bool) -> None:
    recording, indices = query.recording, query.indices
    times = recording.times[indices.start : indices.stop]
    with rc_context({"text.parse_math": False}):  # Do not read `$` in a name as maths.
        figure = _floor(query, series) if over_floor else _panels(times, series)
        partial = " (partial)" * recording.partial
        figure.suptitle(f"{recording.first_scene.world}, {times[0]:g} to {times[-1]:g} s{partial}")
        form, mark = path.suffix[1:].lower(), file_kinds.mark(PLOT.name)
        notes: dict[str, Any] = (
            {"pil_kwargs": {"comment": mark}} if form == "jpg" else {"metadata": {"Creator": mark}}
        )
        with replacing(path, PLOT) as draft:
            figure.savefig(draft, format=form, dpi=130, **notes)


def _is_plot(path: Path) -> bool:
    """Release 0.1.0 set no mark, so its PNG files are recognised by their widths and resolution."""
    unmarked = rb"\x89PNG.{14}(\x04\x92\0\0\x03\x8e|\x05\x96).*Matplotlib.*pHYs\0\0\x13\xfe"
    if re.match(unmarked, start := file_kinds.head(path), re.DOTALL):
        return True
    if start.startswith(b"%PDF"):  # Its metadata comes before an index of any length.
        return file_kinds.mark(PLOT.name).encode() in path.read_bytes()
    return file_kinds.has_mark(path, PLOT.name)


PLOT = file_kinds.Kind("plot", _is_plot)


def _floor(query: Query, series: Series) -> Figure:
    placed = [s for s in query.subjects if s.kind in ("body", "site")]
    if not placed:
        raise InputError("a floor plan shows bodies and sites, and none is selected")
    figure = Figure((9, 7), layout="constrained")
    axes = figure.subplots()
    state = query.recording[query.indices[-1]].state
    axes.add_collection(
        PolyCollection(list(_footprints(state)), color="0.72", linewidths=0.4, rasterized=True)
    )
    paths = {s: np.column_stack([series[s, f"position.{axis}"] for axis in "xy"]) for s in placed}
    moved = [s for s, xy in paths.items() if max(np.nanmax(xy, 0) - np.nanmin(xy, 0)) > _STILL]
    for subject in moved or placed:
        _path(axes, subject, paths[subject], series[subject, "yaw"])
    axes.set(xlabel="x (m)", ylabel="y (m)", aspect="equal")
    axes.autoscale_view()
    axes.grid(alpha=0.25)
    if len(moved or placed) <= _MOST_IN_LEGEND:
        axes.legend(title="○ start, ▶ end", loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure


def _path(axes: Axes, subject: Subject, xy: NDArray[Any], yaw: NDArray[Any]) -> None:
    (line,) = axes.plot(*xy.T, label=subject.name)
    first, last = np.flatnonzero(~np.isnan(yaw))[[0, -1]]
    axes.plot(*xy[first], "o", color=line.get_color(), markerfacecolor="white")
    arrow = np.array([1, -0.8 + 0.6j, -0.8 - 0.6j, 1]) * np.exp(1j * yaw[last])
    marker: Any = np.column_stack((arrow.real, arrow.imag))
    axes.plot(*xy[last], marker=marker, markersize=11, color=line.get_color())


def _footprints(state: State) -> Iterator[NDArray[Any]]:
    """The triangles of the visible geoms, seen from above."""
    model, data = state.model, state.data
    for geom in np.flatnonzero(VISIBLE_GROUPS.take(model.geom_group, mode="clip")).tolist():
        if (kind := solids.type_name(model, geom)) in ("plane", "hfield"):
            continue
        vertices, faces = solids.triangles(model, geom)
        placed = vertices @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom]
        heights = placed[faces, 2]
        shown = (heights.max(1) > _LOWEST) & (heights.min(1) < _HIGHEST)
        if kind != "mesh":  # A tall wall is filled, and a mesh may be a whole building.
            shown[:] = shown.any()
        yield from placed[faces[shown], :2]


def _panels(times: NDArray[Any], series: Series) -> Figure:
    """One panel for each quantity, so that lines with the same unit share an axis."""
    panels: dict[str, dict[str, NDArray[Any]]] = defaultdict(dict)
    for (subject, field), values in series.items():
        if values.ndim == 2:
            panels[f"{subject.name}\nbeam"][subject.name] = values
        elif values.ndim == 1 and values.dtype != object and field not in _CONSTANTS:
            panel, line = _place(subject, field)
            panels[panel][line] = values
    if not 0 < len(panels) <= _MOST_PANELS:
        raise InputError(f"a plot takes 1 to {_MOST_PANELS} numeric quantities, not {len(panels)}")
    figure = Figure((11, 1.2 + 1.9 * len(panels)), layout="constrained")
    column = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    for axes, (title, lines) in zip(column, panels.items(), strict=True):
        axes.set_ylabel(title)
        for label, values in lines.items():
            if values.ndim == 2:
                scans = values[:: -(-len(values) // _MOST_SCANS)].T
                extent = times[0], max(times[-1], times[0] + 1e-3), 0, len(scans)
                image = axes.imshow(scans, origin="lower", aspect="auto", extent=extent)
                figure.colorbar(image, axes.inset_axes((1.01, 0, 0.015, 1)), label="range (m)")
            else:
                axes.plot(times, values, label=label, linewidth=1.2)
        if 0 < len(axes.lines) <= _MOST_IN_LEGEND:
            axes.grid(alpha=0.25)
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=7, frameon=False)
    column[-1].set_xlabel("simulated time (s)")
    return figure


def _place(subject: Subject, field: str) -> tuple[str, str]:
    """The panel that a field goes into, and the name of its line."""
    head, _, last = field.rpartition(".")
    if last in _JOINT_UNITS:
        return f"joint {last}\n({_JOINT_UNITS[last]})", head or subject.name
    quantity, line = (head, f"{subject.name} {last}") if head else (last, subject.name)
    if subject.kind in ("actuator", "contacts"):
        return f"{subject.kind} {quantity}", line
    return f"{quantity}\n({_UNITS[quantity]})" if quantity in _UNITS else quantity, line
