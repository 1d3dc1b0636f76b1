"""The joints of the selected object. Where the source allows it, moving a slider moves the joint."""

import math

from mujoco.studio.dear_imgui import dear_imgui as imgui

from roqsim.core.commands import SetCoordinates
from roqsim.geometry import IDENTITY, normalized, quat
from roqsim.viewer.app import App
from roqsim.viewer.panels import widgets
from roqsim.viewer.scene.objects import Item, Joint, SceneView
from roqsim.viewer.sources.source import Ability


def draw(app: App, scene: SceneView, item: Item) -> None:
    joints = scene.joints(item)
    positions, rates = sum(len(j.position) for j in joints), sum(len(j.velocity) for j in joints)
    widgets.note(f"{len(joints)} joints, {positions} coordinates, {rates} degrees of freedom")
    values = None
    if app.can(Ability.PLACE) and imgui.Button("All to zero"):
        values = [_zero(joint) for joint in joints]
    with widgets.enabled(app.can(Ability.PLACE)):
        for index, joint in enumerate(joints):
            with widgets.scope(index):
                if (moved := _edit(joint)) is not None:
                    values = [moved if other is joint else other.position for other in joints]
    if values:
        app.send(SetCoordinates(item.links[0], tuple(value for part in values for value in part)))


def _zero(joint: Joint) -> tuple[float, ...]:
    """The joint's zero, within its limits. A free joint keeps its position."""
    if len(joint.position) > 1:
        return (*joint.position[:-4], *IDENTITY)
    low, high = joint.limits or (0.0, 0.0)
    return (min(max(0.0, low), high),)


def _edit(joint: Joint) -> tuple[float, ...] | None:
    label = widgets.plain(joint.name)
    if len(joint.position) == 1:
        form, (value,) = "%.3f m" if joint.kind == "slide" else "%.3f rad", joint.position
        if joint.limits:
            changed, value = imgui.SliderFloat(
                label, value, *joint.limits, form, imgui.SliderFlags.AlwaysClamp
            )
        else:
            changed, value = imgui.DragFloat(label, value, 0.01, 0, 0, form)
        imgui.SetItemTooltip(f"{joint.name}, moving at {joint.velocity[0]:.3f} a second")
        return (value,) if changed else None
    place, turn = joint.position[:-4], joint.position[-4:]
    moved = False
    if place:
        moved, place = imgui.DragFloatN(label, place, 0.01, 0, 0, "%.2f")
    turned, turn = imgui.DragFloatN("w, x, y, z" if place else label, turn, 0.01, -1, 1, "%.2f")
    if (moved or turned) and math.hypot(*turn) > 1e-6:
        return (*place, *normalized(quat(turn)))
    return None
