"""Mesh files into coloured triangles, in metres and along the axes that the file has.

A decoder gives every surface of its file, or raises ValueError with the cause. It reports what else
it leaves out, such as a material that is not defined, to its `MeshFiles`.
"""

from collections.abc import Callable, Iterator

from roqsim.description.mesh_formats import collada, gltf, obj, ply, stl
from roqsim.description.mesh_formats.patches import Floats, MeshFiles, Patch, check_triangles

__all__ = ["DECODERS", "Floats", "check_triangles"]

DECODERS: dict[str, Callable[[bytes, MeshFiles], Iterator[Patch]]] = {
    ".stl": stl.decode,
    ".stla": stl.decode,
    ".stlb": stl.decode,
    ".dae": collada.decode,
    ".obj": obj.decode,
    ".glb": gltf.decode,
    ".gltf": gltf.decode,
    ".ply": ply.decode,
}
