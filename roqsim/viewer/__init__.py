"""The interactive viewer, on MuJoCo Studio. See docs/viewer.md.

It never shares a process with a simulation: `launch` starts it beside a session, and it reads
whatever it shows through a `source.Source`. Only `panels`, `window`, `web`, `loop` and
`imgui_contexts` need Studio.
"""
