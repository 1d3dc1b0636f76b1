"""SDFormat's <noise>."""

import math

from roqsim.description.devices import Noise
from roqsim.description.tags import Tag


def read_noise(tag: Tag) -> Noise:
    """One of a type that we lack stays unread."""
    kind = (tag.element.get("type") or tag.first("type").peek).strip().lower()
    if kind == "none":
        tag.note_all()
    if kind not in ("", "gaussian", "gaussian_quantized"):
        return Noise()
    tag.note("type")
    tag.expect("type", kind)
    # SDFormat gives the density of what drives the drift, and we want the spread that it settles to.
    time = tag.usable("dynamic_bias_correlation_time", least=0) or 0.0
    return Noise(
        stddev=tag.number("stddev"),
        bias=tag.usable("mean") or 0.0,
        start_bias=abs(tag.usable("bias_mean") or 0.0),
        start_bias_stddev=tag.usable("bias_stddev", least=0) or 0.0,
        drift=(tag.usable("dynamic_bias_stddev", least=0) or 0.0) * math.sqrt(time / 2),
        drift_time=time,
        resolution=tag.usable("precision", least=0) or 0.0,
    )
