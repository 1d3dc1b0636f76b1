"""Matching the names and glob patterns that a user types to full names."""

import difflib
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

from roqsim.core.scene import Scene
from roqsim.errors import InputError, suggest


def names_in(scene: Scene, kind: str) -> dict[str, list[str]]:
    """The short forms of each body, site, joint or actuator. An entity's name is its root's."""
    forms: dict[str, list[str]] = {name: [] for name in scene.names.all(kind)}
    for entity in scene.entities.values():
        for index, bare in enumerate(scene.names.owned(kind, entity.name)):
            root = [entity.name] if kind == "body" and index == 0 else []
            forms[f"{entity.name}/{bare}"] = [bare, entity.prefix + bare, *root]
    return forms


def matching(what: str, patterns: Iterable[str], known: Mapping[str, Iterable[str]]) -> list[str]:
    """`known` gives each full name its short forms. Every pattern must match something."""
    found: dict[str, None] = {}
    for pattern in map(str.strip, patterns):
        matches = (
            [pattern]
            if pattern in known
            else [
                name
                for name, forms in known.items()
                if any(form == pattern or fnmatchcase(form, pattern) for form in (name, *forms))
            ]
        )
        if not matches:
            raise InputError(f"no {what} matches {pattern!r}{_near_misses(pattern, known)}")
        found |= dict.fromkeys(matches)
    return list(found)


def _near_misses(pattern: str, known: Mapping[str, Iterable[str]]) -> str:
    forms = {form: name for name, short in known.items() for form in (*short, name)}
    near = difflib.get_close_matches(pattern[:200].replace("*", ""), forms, n=8)
    if names := list(dict.fromkeys(forms[form] for form in near))[:4]:
        return f"; near misses: {', '.join(names)}"
    return suggest("", known) or "; the recording has none"
