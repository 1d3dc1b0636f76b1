"""Writing coloured parts as STL, OBJ, PLY or 3MF.

trimesh writes STL and PLY. It gives an OBJ mesh only one material and a 3MF file no colours, so those
two formats are written here.
"""

import io
import re
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple
from xml.sax.saxutils import quoteattr

import numpy as np
import trimesh
from numpy.typing import NDArray

from roqsim.outputs import file_kinds
from roqsim.outputs.files import Output

_UNIT_NAMES = {"m": "meter", "mm": "millimeter"}
_XML = '<?xml version="1.0" encoding="UTF-8"?>\n'
_OPC = "http://schemas.openxmlformats.org/package/2006"
_3MF = "http://schemas.microsoft.com/3dmanufacturing"
_3MF_PACKAGING = {
    "[Content_Types].xml": f'<Types xmlns="{_OPC}/content-types">'
    '<Default Extension="rels" '
    'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    '<Default Extension="model" '
    'ContentType="application/vnd.ms-package.3dmanufacturing-3dmodel+xml"/></Types>',
    "_rels/.rels": f'<Relationships xmlns="{_OPC}/relationships">'
    f'<Relationship Id="rel0" Target="/3D/3dmodel.model" Type="{_3MF}/2013/01/3dmodel"/>'
    "</Relationships>",
}


class Part(NamedTuple):
    """One geom, in the export's frame and units."""

    name: str
    body: str
    vertices: NDArray[np.float64]
    faces: NDArray[np.int64]
    rgba: tuple[float, ...]

    @property
    def rgba_bytes(self) -> bytes:
        return bytes(round(255 * min(max(value, 0), 1)) for value in self.rgba)


def _is_mesh(path: Path) -> bool:
    start = file_kinds.head(path)
    if not start.startswith(b"PK"):
        return bool(re.match(rb"(solid |# |ply\n(.*\n){1,3}comment )?roqsim units=", start))
    try:
        with zipfile.ZipFile(path) as package:
            members = [(member.filename, member.date_time[0]) for member in package.infolist()]
            if members != [(name, 1980) for name in (*_3MF_PACKAGING, "3D/3dmodel.model")]:
                return False
            return all(package.read(n) == (_XML + x).encode() for n, x in _3MF_PACKAGING.items())
    except zipfile.BadZipFile:
        return False


_MESH = file_kinds.Kind("mesh", _is_mesh)
_MATERIALS = file_kinds.starting("material library", rb"newmtl color_0\nKd [^\n]+\nd ")


def encode(
    parts: Sequence[Part], path: Path, file_format: str, units: str, frame: str
) -> list[Output]:
    """The mesh file, followed by the material library if the format has one."""
    header = f"roqsim units={units} frame={frame.encode('ascii', 'replace').decode()}"
    if file_format == "obj":
        # Readers split an `mtllib` line at spaces.
        library = path.with_name(re.sub(r"\s", "_", path.stem) + ".mtl")
        content, materials = _obj(parts, header, library.name)
        return [Output(path, content, _MESH), Output(library, materials, _MATERIALS)]
    if file_format == "stl-ascii":
        content = _ascii_stl(parts, header)
    elif file_format == "3mf":
        content = _3mf(parts, units, frame)
    elif file_format == "ply":
        content = _merged(parts).export(file_type="ply")
        content = content.replace(b"\nelement ", f"\ncomment {header}\nelement ".encode(), 1)
    else:
        content = header.encode()[:80].ljust(80) + _merged(parts).export(file_type="stl")[80:]
    return [Output(path, content, _MESH)]


def _ascii_stl(parts: Sequence[Part], header: str) -> bytes:
    """The parts are converted one at a time, because making the text takes much memory."""
    file = io.BytesIO()
    file.write(f"solid {header}\n".encode())
    for part in parts:
        solid = _merged([part]).export(file_type="stl_ascii")
        facets = solid[solid.index("\n") + 1 : solid.rindex("endsolid")]
        file.write(f"{facets.rstrip()}\n".encode())
    file.write(b"endsolid\n")
    return file.getvalue()


def _merged(parts: Sequence[Part]) -> Any:
    vertices, faces = trimesh.util.append_faces(
        [part.vertices for part in parts], [part.faces for part in parts]
    )
    colors = b"".join(part.rgba_bytes * len(part.vertices) for part in parts)
    painted = np.frombuffer(colors, np.uint8).reshape(-1, 4)
    return trimesh.Trimesh(vertices, faces, vertex_colors=painted, process=False)


def _lines(template: str, table: NDArray[Any]) -> str:
    return (template * len(table)).format(*table.ravel().tolist())


def _obj(parts: Sequence[Part], header: str, library: str) -> tuple[bytes, bytes]:
    colors = {rgba: f"color_{n}" for n, rgba in enumerate(dict.fromkeys(p.rgba for p in parts))}
    text = [f"# {header}\nmtllib {library}\n"]
    text += (_lines("v {:.9g} {:.9g} {:.9g}\n", part.vertices) for part in parts)
    first = 1
    for part in parts:
        text += f"usemtl {colors[part.rgba]}\n", _lines("f {} {} {}\n", part.faces + first)
        first += len(part.vertices)
    materials = (f"newmtl {name}\nKd {r} {g} {b}\nd {a}\n" for (r, g, b, a), name in colors.items())
    return "".join(text).encode(), "\n".join(materials).encode()


def _3mf(parts: Sequence[Part], units: str, frame: str) -> bytes:
    """Resource 1 is the colours, the parts follow, and the last one assembles them."""
    whole = len(parts) + 2
    text = [f'<model unit="{_UNIT_NAMES[units]}" xmlns="{_3MF}/core/2015/02">']
    text.append('<resources><basematerials id="1">')
    for part in parts:
        shade = part.rgba_bytes.hex().upper()
        text.append(f'<base name={quoteattr(part.name)} displaycolor="#{shade}"/>')
    text.append("</basematerials>")
    for index, part in enumerate(parts):
        text += (
            f'<object id="{index + 2}" type="model" name={quoteattr(part.name)} ',
            f'pid="1" pindex="{index}"><mesh><vertices>',
            _lines('<vertex x="{:.9g}" y="{:.9g}" z="{:.9g}"/>', part.vertices),
            "</vertices><triangles>",
            _lines('<triangle v1="{}" v2="{}" v3="{}"/>', part.faces),
            "</triangles></mesh></object>",
        )
    text.append(f'<object id="{whole}" type="model" name={quoteattr(frame)}><components>')
    text += (f'<component objectid="{number}"/>' for number in range(2, whole))
    text.append(f'</components></object></resources><build><item objectid="{whole}"/></build>')
    package = io.BytesIO()
    with zipfile.ZipFile(package, "w") as archive:
        for name, xml in {**_3MF_PACKAGING, "3D/3dmodel.model": "".join(text) + "</model>"}.items():
            # A ZipInfo has a fixed date, so that equal models give equal files.
            archive.writestr(zipfile.ZipInfo(name), _XML + xml, zipfile.ZIP_DEFLATED)
    return package.getvalue()
