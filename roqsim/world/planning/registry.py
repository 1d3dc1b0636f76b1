"""From the `ref` of an entry to a component class."""

import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from roqsim.components import built_in
from roqsim.core.component import AnyComponent, Component
from roqsim.errors import InputError, NotFoundError, suggest
from roqsim.errors.refusals import UnknownElementError
from roqsim.inputs.resources import Resolver

_UNSUPPORTED = ("boxes", "oli_locomotion", "sensor_coverage_probe")


def installed() -> list[str]:
    """The short names of the built-in components and of those that packages offer."""
    return [*_from_packages(), *built_in.MODULES]


def _from_packages() -> dict[str, str]:
    """`module:Class` by short name."""
    from importlib.metadata import entry_points

    return {entry.name: entry.value for entry in entry_points(group="roqsim.components")}


def component_class(ref: str, resolver: Resolver, also: tuple[str, ...] = ()) -> type[AnyComponent]:
    """`ref` is a short name, `module:Class` or `file.py:Class`. `also` are other valid refs."""
    if ref in built_in.MODULES:
        return built_in.load(ref)
    if ref in _UNSUPPORTED:
        raise UnknownElementError(f"the component {ref!r} is not supported")
    if ":" not in ref:
        known = _from_packages()
        if ref not in known:
            raise UnknownElementError(
                f"no component named {ref!r}{suggest(ref, [*installed(), *also])}"
            )
        ref = known[ref]
    elif resolver.confined:
        raise InputError(f"{ref!r} names code to run, which a request from outside may not do")
    where, _, name = ref.rpartition(":")
    path = resolver.file(where) if where.endswith(".py") else None
    try:
        module = _import_file(path) if path else importlib.import_module(where)
    except Exception as error:  # Somebody else's code can fail in any way.
        raise InputError(f"importing {where} failed: {type(error).__name__}: {error}") from error
    classes = {
        attribute: value
        for attribute, value in vars(module).items()
        if isinstance(value, type) and issubclass(value, Component) and value is not Component
    }
    if name not in classes:
        raise NotFoundError(f"Component subclass in {where}", name, classes)
    return classes[name]


def _import_file(path: Path) -> ModuleType:
    name = f"roqsim_component_{abs(hash(path.resolve())):x}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ImportError(f"{path} is not a Python module")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
