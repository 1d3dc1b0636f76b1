"""Leaving out of the rows the columns in which static entities repeat their poses."""

from collections.abc import Callable

import numpy as np

from roqsim.recording.format.documents import SceneDocument
from roqsim.recording.format.store import States

# A world with fewer mocap bodies is recorded in version 1 of the format, which has no templates.
MANY_MOCAP_BODIES = 64


class Templates:
    """A template is a row with NaN in each column that is stored. New ones go to `add` as members.

    A column that has changed is stored for the rest of its generation, so an entity that is moved at
    every sample needs only one template.
    """

    def __init__(self, add: Callable[[str, bytes], None]) -> None:
        self._add = add
        self._scene: SceneDocument | None = None
        self._template = np.empty(0)

    def narrowed(self, states: States, scene: SceneDocument, first: int) -> States:
        """The stored columns of `states`, whose first row is the sample numbered `first`."""
        if fresh := scene is not self._scene:
            columns, self._scene = scene.columns(), scene
            span = slice(columns["xfrc_applied"].start, columns["mocap_twist"].stop)
            self._template = np.full(scene.width, np.nan)
            self._template[span] = states[0, span]
        template = self._template
        changed = (states.view(np.uint64) != template.view(np.uint64)).any(axis=0)
        changed &= ~np.isnan(template)
        if fresh or changed.any():
            template[changed] = np.nan
            self._add(f"template/{first}", template.tobytes())
        return states.compress(np.isnan(template), axis=1)
