"""The components that come with the simulator. Each module of five folders is one of them."""

import importlib
import pkgutil
from pathlib import Path

from roqsim.core.component import AnyComponent, Component

# By the name that worlds use. A module is imported only when a world has its component.
MODULES = {
    module.name: f"{__package__}.{folder}.{module.name}"
    for folder in ("drives", "controllers", "sensors", "faults", "scenery")
    for module in pkgutil.iter_modules([str(Path(__file__).with_name(folder))])
}


def load(name: str) -> type[AnyComponent]:
    module = importlib.import_module(MODULES[name])
    [component] = (
        value
        for value in vars(module).values()
        if isinstance(value, type)
        and issubclass(value, Component)
        and value.__module__ == module.__name__
    )
    return component


def name_of(component: AnyComponent) -> str | None:
    """None for a component that is not built in, even if it extends one that is."""
    module = type(component).__module__
    name = module.rpartition(".")[2]
    return name if MODULES.get(name) == module else None
