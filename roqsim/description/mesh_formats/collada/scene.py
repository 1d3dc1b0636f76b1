"""The nodes of a COLLADA scene, and the geometry that they place."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from roqsim.description.mesh_formats.collada.document import Document
from roqsim.description.mesh_formats.collada.geometry import Surface, surfaces
from roqsim.description.mesh_formats.collada.materials import Materials, bindings
from roqsim.description.mesh_formats.patches import (
    Floats,
    MeshFiles,
    Patch,
    check_nodes,
    check_triangles,
    numbers,
)
from roqsim.geometry import Pose, quat

_INSTANCES = ("instance_geometry", "instance_controller")
# How many numbers each transform takes.
_TRANSFORMS = {"matrix": 16, "translate": 3, "rotate": 4, "scale": 3, "lookat": 9, "skew": 7}


def decode(raw: bytes, files: MeshFiles) -> Iterator[Patch]:
    return _Scene(Document(raw), files).patches()


class _Scene:
    """Each node and geometry is read once, however often it is placed."""

    def __init__(self, document: Document, files: MeshFiles) -> None:
        self._document = document
        self._files = files
        self._materials = Materials(document, files)
        self._node = cache(self._read_node)
        self._instance = cache(self._read_instance)
        self._geometry = cache(self._read_geometry)

    def patches(self) -> Iterator[Patch]:
        unit = self._unit()
        pending: list[tuple[Element, Floats, str]] = [
            (self._root(), np.diag([*[unit] * 3, 1.0]), "")
        ]
        visits = 0
        while pending:
            element, matrix, name = pending.pop()
            if element.tag in _INSTANCES:
                shape, patches = self._instance(element)
                yield from (patch.placed(matrix @ shape, name) for patch in patches)
            else:
                transform, children = self._node(element)
                matrix, name = matrix @ transform, element.get("name") or name
                pending += ((child, matrix, name) for child in reversed(children))
                check_nodes(visits := visits + len(children))
        if not self._geometry.cache_info().currsize:
            raise ValueError("its visual scene places no geometry")

    def _unit(self) -> float:
        unit = self._document.root.find("asset/unit")
        text = "1" if unit is None else unit.get("meter", "").strip() or "1"
        with suppress(ValueError):
            if 0 <= (metres := float(text.replace(",", "."))) < math.inf:
                return metres or 1.0
        raise ValueError(f"its unit of {text[:40]!r} metres is not a positive number")

    def _root(self) -> Element:
        """The scene that the file chooses, or its only one.

        If it has none, every geometry is placed once.
        """
        root = self._document.root
        for chosen in root.findall("scene/instance_visual_scene"):
            if (scene := self._document.find(chosen.get("url", ""), "visual_scene")) is not None:
                return scene
        scenes = [s for s in root.iter("visual_scene") if s.find("node") is not None]
        if len(scenes) == 1:
            return scenes[0]
        if scenes or root.find("library_nodes/node") is not None:
            raise ValueError(f"it has {len(scenes)} visual scenes, and no <scene> that chooses one")
        scene = Element("visual_scene")
        for geometry in root.findall("library_geometries/geometry"):
            SubElement(scene, "instance_geometry", url=f"#{geometry.get('id')}")
        return scene

    def _read_node(self, node: Element) -> tuple[Floats, list[Element]]:
        """A node's transform, and its child nodes and geometry instances."""
        matrix: Floats = np.eye(4)
        children = []
        for child in node:
            if child.tag in _TRANSFORMS:
                try:
                    matrix = matrix @ _transform(child.tag, child.text or "")
                except ValueError as error:
                    name = node.get("id") or node.get("name")
                    raise ValueError(f"the <{child.tag}> of the <node> {name!r}: {error}") from None
            elif child.tag == "node" or child.tag in _INSTANCES:
                children.append(child)
            elif child.tag == "instance_node":
                url = child.get("url", "")
                children.append(self._document.require(url, "node", "visual_scene"))
        return matrix, children

    def _read_instance(self, instance: Element) -> tuple[Floats, list[Patch]]:
        """As in Gazebo, a skin is read as its mesh in the bind pose, and a morph as its base mesh."""
        url, shape = instance.get("url", ""), np.eye(4)
        kinds = ["geometry", "controller"]
        target = self._document.require(url, *kinds[:: -1 if "controller" in instance.tag else 1])
        seen = set()
        while target.tag == "controller":
            source = next((part for part in target if part.tag in ("skin", "morph")), None)
            if source is None or target in seen:
                raise ValueError(f"the <controller> {url!r} leads to no geometry")
            seen.add(target)
            if (text := source.findtext("bind_shape_matrix", "")).strip():
                shape = shape @ _transform("matrix", text)
            target = self._document.require(source.get("source", ""), *kinds)
        bound = bindings(instance)
        return shape, [self._materials.apply(surface, bound) for surface in self._geometry(target)]

    def _read_geometry(self, geometry: Element) -> list[Surface]:
        name = geometry.get("id", "")
        namesakes = self._document.all(f"#{name}", "geometry")
        contents = (tuple("".join(g.itertext()).split()) for g in namesakes)
        if len(namesakes) > 1 and len(set(contents)) > 1:
            raise ValueError(f"{len(namesakes)} different geometries have the id {name!r}")
        found, triangles = [], 0
        for surface in surfaces(geometry, self._document, self._files):
            check_triangles(triangles := triangles + len(surface.corners))
            found.append(surface)
        return found


def _transform(kind: str, text: str) -> Floats:
    """The 4 x 4 matrix of a transform element, whose angles are in degrees."""
    values, matrix = numbers(text), np.eye(4)
    if len(values) != _TRANSFORMS[kind]:
        raise ValueError(f"it has {len(values)} numbers in place of {_TRANSFORMS[kind]}")
    match kind:
        case "matrix":
            matrix[:3] = values.reshape(4, 4)[:3]
        case "translate":
            matrix[:3, 3] = values
        case "scale":
            matrix[:3, :3] = np.diag(values)
        case "rotate" if values[:3].any():
            half = math.radians(values[3]) / 2
            turn = quat((math.cos(half), *(math.sin(half) * _direction(values[:3]))))
            matrix[:3, :3] = Pose(orientation=turn).matrix
        case "lookat":
            eye, target, up = values.reshape(3, 3)
            back = _direction(eye - target)
            right = _direction(np.cross(up, back))
            matrix[:3] = np.column_stack((right, np.cross(back, right), back, eye))
        case "skew" if values[0]:
            # As in RenderMan, points move along the second axis until the first has turned so far.
            turned, along = _direction(values[1:4]), _direction(values[4:])
            across = _direction(turned - (turned @ along) * along)
            before = math.atan2(turned @ along, turned @ across)
            shear = math.tan(before + math.radians(values[0])) - math.tan(before)
            matrix[:3, :3] += shear * np.outer(along, across)
    return matrix


def _direction(vector: Floats) -> Floats:
    return vector / np.linalg.norm(vector)
