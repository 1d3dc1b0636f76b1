"""Sampling a running session and writing the samples."""
