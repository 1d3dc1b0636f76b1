"""The interactive viewer, on MuJoCo Studio. See docs/viewer.md.

The viewer never shares a process with a simulation. `process` starts it beside a session, and it gets
its scenes from one of the `sources`. Only `panels`, `display` and `loop` need Studio.
"""
