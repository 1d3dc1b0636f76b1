"""Mesh files into coloured triangles, in metres and along the axes that the file has.

A decoder gives every surface of its file, or raises ValueError with the cause. Anything else that it
leaves out, such as an undefined material, it reports to its `MeshFiles`.

No library is used, because trimesh and pycollada drop what they cannot read without a word, and
split concave faces wrongly. A robot would then collide with a shape that is not its own. They also
refuse files that RViz loads, such as those with decimal commas.
"""

from collections.abc import Callable, Iterator

from roqsim.description.mesh_formats import gltf, obj, ply, stl
from roqsim.description.mesh_formats.collada import scene as collada
from roqsim.description.mesh_formats.patches import MeshFiles, Patch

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
