"""The Charts tab, for a server that sends charts."""

import math
from collections.abc import Sequence

from mujoco.studio.dear_imgui import dear_imgui as imgui
from mujoco.studio.implot import implot

from roqsim.stream.protocol.frame import Chart
from roqsim.viewer.panels import widgets

_HEIGHT = 12.0  # Ems.
_MOST = 32  # Charts, and lines or bars in a chart.


def draw(charts: Sequence[Chart]) -> None:
    imgui.SeparatorText("Charts")
    for chart in charts[:_MOST]:
        title = widgets.plain(chart.title or f"Chart {chart.tag}")
        with widgets.scope(str(chart.tag)):
            imgui.TextUnformatted(title)
            if chart.times is None:
                _bars(chart)
            else:
                widgets.plot("##series", _lines(chart), _HEIGHT, labels=_labels(chart))


def _name(chart: Chart, index: int) -> str:
    return widgets.plain(chart.names[index]) if index < len(chart.names) else str(index + 1)


def _labels(chart: Chart) -> tuple[str, str]:
    across, up, *_ = map(widgets.plain, (*chart.labels, "", ""))
    return across, up


def _lines(chart: Chart) -> list[tuple[str, Sequence[float], Sequence[float]]]:
    count = min(max(map(len, chart.values), default=0), _MOST)
    return [
        (
            f"{_name(chart, index)}##{index}",
            chart.times or (),
            [row[index] if index < len(row) else math.nan for row in chart.values],
        )
        for index in range(count)
    ]


def _bars(chart: Chart) -> None:
    heights = chart.values[0][:_MOST]
    size = imgui.Vec2(-1, _HEIGHT * imgui.GetFontSize())
    if heights and implot.BeginPlot("##bars", size, implot.Flags.NoMenus):
        places = range(len(heights))
        implot.SetupAxes("", "", implot.AxisFlags.AutoFit, implot.AxisFlags.AutoFit)
        implot.SetupAxisTicks(implot.Axis.X1, places, [_name(chart, index) for index in places])
        implot.PlotBars("##values", places, heights, 0.7)
        implot.EndPlot()
