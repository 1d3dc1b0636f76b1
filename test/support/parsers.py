"""The argument parsers of all commands."""

import importlib
from importlib.metadata import entry_points

from roqsim.cli import export, main


def all_parsers():
    """By the command's name, such as `sim`, `export map` or `roqsim_bridge`."""
    modules = {name: f"roqsim.cli.{name}" for name in main.COMMANDS if name != "export"}
    modules |= {f"export {kind}": f"roqsim.cli.export.{kind}" for kind in export.KINDS}
    modules |= {entry.name: entry.module for entry in entry_points(group="roqsim.commands")}
    scripts = entry_points(group="console_scripts")
    modules |= {entry.name: entry.module for entry in scripts if entry.name.startswith("roqsim_")}
    return {
        name: importlib.import_module(module).build_parser() for name, module in modules.items()
    }
