"""Run one step of rosidl code generation: `python codegen.py STEP WORK PACKAGE DEFINITION...`.

This is a script, always in a process of its own, because the generators replace `sys.stdout` and
keep global state, and because that lets steps run in parallel. It imports nothing of ours.
The steps are `parse`, then `rosidl_generator_type_description`, then the rest in any order.
Definitions are read from `WORK/share`, and a generator writes to `WORK/<generator>/<package>`.
"""

import importlib
import json
import pickle
import sys
from pathlib import Path
from typing import Any

_TYPE_SUPPORTS = ["rosidl_typesupport_fastrtps_c", "rosidl_typesupport_introspection_c"]

# Step: the function in the module of that name, and its arguments after the argument file.
_ENTRY_POINTS: dict[str, tuple[str, list[list[str]]]] = {
    "rosidl_generator_type_description": ("generate_type_hash", []),
    "rosidl_generator_c": ("generate_c", []),
    "rosidl_generator_py": ("generate_py", [["rosidl_typesupport_c"]]),
    "rosidl_typesupport_c": ("generate_c", [_TYPE_SUPPORTS]),
    "rosidl_typesupport_fastrtps_c": ("generate_typesupport_fastrtps_c", []),
    "rosidl_typesupport_introspection_c": ("generate_c", []),
}


def _parsed_file(work: Path, idl: Path) -> Path:
    return work / f"{idl.parent.name}-{idl.stem}.pickle"


def _parse(work: Path, package: str, definitions: list[str]) -> None:
    """Convert to IDL and parse. Parsing is slow, so the generators share this one result."""
    from rosidl_adapter import convert_to_idl
    from rosidl_parser.definition import IdlLocator
    from rosidl_parser.parser import parse_idl_file

    share = work / "share"
    for definition in definitions:
        idl = convert_to_idl(share, package, Path(definition), share)
        parsed = parse_idl_file(IdlLocator(share, idl.relative_to(share)))
        _parsed_file(work, idl).write_bytes(pickle.dumps(parsed))


def _generate(work: Path, package: str, generator: str, definitions: list[str]) -> None:
    def load_parsed(locator: Any) -> Any:
        return pickle.loads(_parsed_file(work, locator.get_absolute_path()).read_bytes())

    # The generators bind this name when they are imported.
    vars(importlib.import_module("rosidl_parser.parser"))["parse_idl_file"] = load_parsed

    share, installed = work / "share", Path(sys.prefix, "share")
    templates = installed / generator / "resource"
    hashing = generator == "rosidl_generator_type_description"
    output = share if hashing else work / generator / package
    idls = [Path(definition).with_suffix(".idl") for definition in definitions]
    arguments = {
        "package_name": package,
        "output_dir": str(output),
        "template_dir": str(templates),
        "target_dependencies": [],
        "idl_tuples": [f"{share}:{idl}" for idl in idls],
        "ros_interface_files": [str(share / definition) for definition in definitions],
        "type_description_tuples": [f"{idl}:{share / idl.with_suffix('.json')}" for idl in idls],
        "include_paths": [f"{p.name}:{p}" for p in installed.iterdir() if p.name != package],
    }
    argument_file = work / f"{generator}.json"
    argument_file.write_text(json.dumps(arguments))
    function, extra = _ENTRY_POINTS[generator]
    getattr(importlib.import_module(generator), function)(str(argument_file), *extra)

    for template in templates.glob("*__visibility_control.h.in"):
        text = template.read_text().replace("@PROJECT_NAME@", package)
        (output / "msg").mkdir(exist_ok=True)
        (output / "msg" / template.stem).write_text(
            text.replace("@PROJECT_NAME_UPPER@", package.upper())
        )


if __name__ == "__main__":
    step, directory, name, *files = sys.argv[1:]
    if step == "parse":
        _parse(Path(directory), name, files)
    else:
        _generate(Path(directory), name, step, files)
