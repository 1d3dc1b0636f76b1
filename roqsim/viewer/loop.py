"""The loop that draws the viewer on a screen."""

import math
import time
from collections.abc import Callable
from contextlib import closing

import mujoco
import numpy as np

from roqsim.viewer.app import App
from roqsim.viewer.display.screen import Picture, Screen
from roqsim.viewer.options import Options
from roqsim.viewer.panes.host import Host
from roqsim.viewer.tools.controls import Controls

_HIT_COLOR = np.array((1.0, 0.1, 0.1, 1.0), np.float32)
_HIT_PIXELS = 2.2
# Wall seconds between updates while no browser has the controls.
_IDLE_PERIOD = 0.1


def open_screen(options: Options) -> Screen:
    from roqsim.viewer.display.imgui_contexts import wrap_by_words

    wrap_by_words()
    if options.web:
        from roqsim.viewer.display.web import Web

        return Web(options.web_port)
    from roqsim.viewer.display.window import Window

    return Window(options.size)


def run(app: App, screen: Screen | None) -> None:
    """Run until the app or the screen closes. With no screen, the app only follows its source."""
    if screen is None:
        while app.running:
            app.update(Controls(size=app.options.size))
            time.sleep(1 / app.update_rate)
        return
    app.preferences.choose_automatically(screen.preset)
    if app.options.guest:  # Its requests go to its host.
        _draw(app, screen, lambda: None)
    elif screen.page:
        with closing(Host(app, screen.page)) as host:
            _draw(app, screen, host.update)
    else:
        if app.options.full_screen:
            app.toggle_full_screen()
        _draw(app, screen, lambda: _serve_requests(app, screen))


def _serve_requests(app: App, screen: Screen) -> None:
    while app.requests:
        if app.requests.popleft() == "full screen":
            screen.toggle_full_screen()


def _draw(app: App, screen: Screen, after_frame: Callable[[], None]) -> None:
    from roqsim.viewer.panels import Panels

    panels, pool = Panels(app, screen), list[mujoco.MjvGeom]()
    last = -math.inf
    while app.running and not screen.closed:
        start = time.monotonic()
        if begun := screen.begin():
            app.notices.attempt(_open_dropped, app, screen)
            app.update(panels.controls(min(start - last, 0.25)))
            panels.draw()
            app.source.camera = app.camera.orbit if app.scene else None
        else:
            app.source.hold()
            app.update(Controls(size=app.controls.size))
        last = start
        screen.present(_picture(app, pool), begun=begun)
        after_frame()
        period = 1 / app.settings.max_fps if begun or app.options.trajectory else _IDLE_PERIOD
        time.sleep(max(0.0, start + period - time.monotonic()))


def _open_dropped(app: App, screen: Screen) -> None:
    if file := screen.dropped():
        app.opener.open(file)


def _picture(app: App, pool: list[mujoco.MjvGeom]) -> Picture:
    """`pool` keeps the geoms of the lidar hits from frame to frame."""
    draw_model, viewport = app.draw_model, app.viewport
    perturb = mujoco.MjvPerturb()
    if (item := app.selected) and item.root + app.link < draw_model.model.nbody:
        perturb.select = item.root + app.link
    pool += (mujoco.MjvGeom() for _ in range(len(app.hits.points) - len(pool)))
    level = np.eye(3).ravel()
    ranges = np.linalg.norm(app.hits.points - viewport.orbit.eye, axis=1, keepdims=True)
    if viewport.orthographic:
        ranges[:] = viewport.orbit.distance
    sizes = np.repeat(ranges * _HIT_PIXELS / viewport.focal, 3, axis=1)
    for geom, hit, size in zip(pool, app.hits.points, sizes, strict=False):
        mujoco.mjv_initGeom(geom, mujoco.mjtGeom.mjGEOM_BOX, size, hit, level, _HIT_COLOR)
        geom.category, geom.emission = mujoco.mjtCatBit.mjCAT_DECOR, 1.0
    model, data, options = draw_model.model, draw_model.data, draw_model.options
    camera, extras = app.camera.for_mujoco(), pool[: len(app.hits.points)]
    return Picture(model, data, camera, options, perturb, extras, app.settings, app.title)
