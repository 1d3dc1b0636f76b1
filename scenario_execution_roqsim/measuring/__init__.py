"""Measuring a run from ground truth. None of it changes the run."""
