"""Cameras and the 3D lidar, against what MuJoCo offers for the same job."""

import math
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import mujoco
import numpy as np
import trimesh

import roqsim
from benchmarks.measure import Figure, cpu, memory, ratio
from roqsim import Pose
from roqsim.optics.imaging import VISIBLE_GROUPS
from roqsim.render import gl

VGA = {"components.robot.oakd_camera": {"width": 640, "height": 480}}


def camera() -> Iterator[Figure]:
    os.environ["LIBGL_ALWAYS_SOFTWARE"] = "1"
    with roqsim.load("roqsim_ros_bridge:warehouse", overrides=VGA) as sim:
        for name in ("image", "depth"):
            sim.subscribe(name, lambda _: None)
        sim.run(0.2)
        state = sim._simulation.snapshot().restore()
        state.update_forces()
        context = gl.open_context()
        assert context, "this needs EGL or OSMesa"
        # mujoco.Renderer settled on a window system at import, so it is given the offscreen one.
        mujoco.rendering.classic.gl_context.GLContext = type(context.handle)
        with mujoco.Renderer(state.model, 480, 640) as renderer:

            def default() -> None:
                for mode in (renderer.disable_depth_rendering, renderer.enable_depth_rendering):
                    mode()
                    renderer.update_scene(state.data, "robot/oakd_rgb")
                    renderer.render()

            def ours() -> float:
                return cpu(lambda: sim.run(1)) / 10

            default()
            yield Figure("640x480 RGB-D in the warehouse on software GL", ours() * 1e3, "ms")
            gain = ratio(lambda: cpu(default), ours)
            yield Figure("  cheaper than a default mujoco.Renderer", gain, "x", at_least=10)


def cameras() -> Iterator[Figure]:
    with roqsim.load("roqsim_ros_bridge:warehouse") as sim:
        for index in range(9):
            sim.spawn("turtlebot4", namespace=f"r{index}", pose=Pose.at(index - 8.5, 0.6))
        for endpoint in sim.endpoints:
            if endpoint.endswith(("/image", "/depth")):
                sim.subscribe(endpoint, lambda _: None)
        sim.run(2)
    yield Figure("10 robots with RGB-D cameras read, peak memory", memory(), "MiB", 500)


def _boulders(folder: Path) -> Path:
    """120 meshes of 5,120 triangles on a ring of floor, around a robot with a 32 x 1024 lidar."""
    trimesh.creation.icosphere(4).export(folder / "boulder.obj")
    spots = ((3 + index / 8, 2.4 * index) for index in range(120))
    geoms = "".join(
        f'<geom type="mesh" mesh="boulder" pos="{r * math.cos(a)} {r * math.sin(a)} 0.4"/>'
        for r, a in spots
    )
    (folder / "field.xml").write_text(
        '<mujoco><asset><mesh file="boulder.obj" scale=".5 .4 1.2"/></asset>'
        f'<worldbody><geom type="plane" size="30 30 1"/>{geoms}</worldbody></mujoco>'
    )
    (world := folder / "world.yaml").write_text(
        "sim: {world: field.xml}\n"
        "components: [{spawn_robot: {model: turtlebot4}, name: robot,"
        " components: [{lidar_3d: {channels: 32, rays: 1024}}]}]"
    )
    return world


def lidar_3d() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder, roqsim.load(_boulders(Path(folder))) as sim:
        ranges = np.linalg.norm(sim.read("robot.lidar_3d/points").points, axis=-1).ravel()
        state = sim._simulation.state
        model, data, count = state.model, state.data, len(ranges)
        up, around = np.meshgrid(
            np.linspace(-0.2618, 0.2618, 32), np.arange(1024) * math.tau / 1024, indexing="ij"
        )
        local = np.stack((np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)), -1)
        site, plain, hit = data.site("robot/lidar"), np.empty(count), np.empty(count, np.int32)
        rays = (local.reshape(-1, 3) @ site.xmat.reshape(3, 3).T).ravel()
        body = model.body("robot/base_link").id

        def multi_ray() -> None:
            mujoco.mj_multiRay(
                model,
                data,
                site.xpos,
                rays,
                VISIBLE_GROUPS,
                True,
                body,
                hit,
                plain,
                None,
                count,
                100,
            )

        gain = ratio(lambda: cpu(multi_ray), lambda: cpu(lambda: sim.read("robot.lidar_3d/points")))
        plain[plain < 0.164] = np.nan
        differing = ~np.isclose(ranges, plain, rtol=0, atol=1e-3, equal_nan=True)
    yield Figure(
        "32 x 1024 lidar among 614,400 triangles, faster than mj_multiRay", gain, "x", None, 2
    )
    yield Figure("  ranges that differ by over 1 mm", differing.sum(), "", 0)
