"""Finding packages, and the files in them, whether they are installed or only checked out."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from roqsim.errors import suggest
from roqsim.errors.refusals import (
    MissingAssetError,
    MissingFileError,
)
from roqsim.inputs import checkouts, reads
from roqsim.inputs.access import Access
from roqsim.inputs.install_rules import InstallRules
from roqsim.inputs.packages import (
    installed_package,
    package_name,
    packages_in,
    path_list,
)

URI = re.compile(r"([a-z][a-z0-9+.-]*)://(.*)", re.DOTALL)


class PackageSearch(Access):
    def package(self, name: str) -> Path:
        """An installed package's folder, or a source folder of that name near `base`."""
        return self._installed(name) or self._source_package(name)

    def checked_out(self) -> dict[str, Path]:
        """The data folders of the Python packages under `folders`, by name."""
        found = self._once(("checkouts", self.folders), lambda: checkouts.packages(self.folders))
        return {name: folder for name, folder in found.items() if self._may_read(folder)}

    def package_folders(self, name: str) -> list[Path]:
        """The package, and then a checked-out Python package of that name, which adds to it."""
        added = self.checked_out().get(name)
        return [self.package(name), *([added] if added else [])]

    def _installed(self, package: str) -> Path | None:
        return installed_package(package, self._registered)

    def _source_package(self, name: str) -> Path:
        here = self.base.resolve()
        roots = [here, *here.parents, *self.folders, *path_list("ROS_PACKAGE_PATH")]
        for folder in (candidate for root in roots for candidate in (root, root / name)):
            if (folder.name == name and os.path.isdir(folder)) or self._package_name(
                folder
            ) == name:
                return folder
        for folder in self._source_packages():
            if self._package_name(folder) == name:
                return folder
        raise MissingFileError(
            f"no package named {name!r}{suggest(name, self._registered(), most=0)}; source its "
            "workspace, or pass the folder that holds it as --resource-dir"
        )

    def _source_packages(self) -> Iterator[Path]:
        """The package folders beside `base`'s own, in its workspace's `src`, and under `folders`."""
        above = [self.base.resolve(), *self.base.resolve().parents]
        own = next((folder for folder in above if self._package_name(folder)), None)
        sources = [folder for folder in above if own and folder.name == "src"]
        roots = [*sources, *self.folders, *path_list("ROS_PACKAGE_PATH")]
        searches = [(own.parent, 1)] if own else []
        for root, depth in searches + [(root, depth) for root in roots for depth in (1, 2, 3)]:
            yield from self._once(("packages", root, depth), partial(packages_in, root, depth))

    def _package_name(self, folder: Path) -> str | None:
        return self._once(("package", folder), lambda: package_name(folder))

    def _rules(self, package: str, folder: Path) -> InstallRules:
        return self._once(("rules", package, folder), lambda: InstallRules(package, folder))

    def _within(self, package: str, inside: str) -> Path:
        """A path in a package. If the package is not built, this is the file that it would install."""
        if folder := self._installed(package):
            return folder / inside
        folder = self._source_package(package)
        rules = self._rules(package, folder)
        sources = next(iter(rules.sources(glob.escape(inside)).values()), [])
        if not sources or os.path.isdir(folder / inside):
            return folder / inside
        if len(sources) == 1 and os.path.realpath(sources[0]) == os.path.realpath(folder / inside):
            return folder / inside
        if len(sources) > 1:
            cause = f"may be {' or '.join(repr(str(self.permit(path))) for path in sources)}"
        elif rules.undecided_at(inside):
            cause = "may come from a rule that only a build can evaluate"
        else:
            for file in (*rules.files, folder / "package.xml"):
                reads.note(file)
            return sources[0]
        raise MissingAssetError(
            f"according to {rules.files[0]}, {inside!r} {cause}; build and source the package first"
        )

    def install_rules(self, package: str) -> InstallRules | None:
        """The package's install rules, or None if it is installed or has no build file."""
        if self._installed(package):
            return None
        rules = self._rules(package, self._source_package(package))
        return rules if rules.files else None

    def _build_hint(self, reference: str) -> str:
        """The end of the message for a path that is missing from a package that is not built."""
        uri = URI.fullmatch(reference)
        if not (uri and uri.group(1) in ("package", "model")):
            return ""
        package = unquote(uri.group(2)).replace("\0", "").partition("/")[0]
        with suppress(MissingFileError):  # A Gazebo model need not be a package.
            if self.install_rules(package):
                advice = "if its build makes this, build and source the package first"
                return f" ({package} is not built: {advice})"
        return ""
