"""Split panes in a browser.

ImGui and Studio's server are each one to a process, so every pane but the first is a process of its
own. The first pane's process is the `host`. It owns the layout and the settings, and serves them all.
"""
