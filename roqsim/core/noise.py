"""Random numbers that depend on the seed, the sensor and the step, and on nothing else."""

import hashlib

import numpy as np


class Noise:
    """One sensor's noise. An instance belongs to one thread at a time."""

    def __init__(self, seed: int, name: str) -> None:
        digest = hashlib.blake2b(f"{seed}:{name}".encode(), digest_size=16).digest()
        self._bits = np.random.Philox(key=int.from_bytes(digest, "little"))
        self._start = self._bits.state
        self._generator = np.random.Generator(self._bits)

    def at(self, step: int) -> np.random.Generator:
        """A generator at the start of that step's stream."""
        # Philox counts draws in the lowest word, so streams keyed by the highest never overlap.
        self._start["state"]["counter"][3] = step
        self._bits.state = self._start
        return self._generator
