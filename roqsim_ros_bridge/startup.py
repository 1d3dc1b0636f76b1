"""From flags and parameters to a running node."""

from collections.abc import Sequence
from contextlib import ExitStack

from roqsim.core.pacing import Pacer
from roqsim.play import play
from roqsim.run.declaration import Given
from roqsim.run.options import RunOptions, WorldOptions
from roqsim.session.session import Session
from roqsim.world.config.ros_settings import BridgeSettings
from roqsim.world.loader import World
from roqsim_ros_bridge.bridge import Bridge
from roqsim_ros_bridge.context.host import Host
from roqsim_ros_bridge.parameters import Parameters


def serve(flags: Given, ros_args: Sequence[str], loaded: World | None) -> int:
    """`loaded` is the world that the flags alone give, if the caller has loaded it already."""
    with ExitStack() as stack:
        # Only a node can read the parameter that names the world, but the world can name the node.
        # So the node starts under its default name, and starts again if the world asks for that.
        default = BridgeSettings()
        host = stack.enter_context(Host(default.node_name, ros_args))
        parameters = Parameters(host, flags)
        world = _world(parameters.options, loaded, RunOptions.resolve(flags))
        wanted = world.bridge
        if (wanted.node_name, wanted.domain_id) != (default.node_name, default.domain_id):
            stack.close()
            host = stack.enter_context(Host(wanted.node_name, ros_args, wanted.domain_id))
        if wanted.node_name != default.node_name:
            earlier, parameters = parameters, Parameters(host, flags, parameters)
            world = _world(parameters.options, world, earlier.options)

        def connect(session: Session, pacer: Pacer) -> Bridge:
            parameters.declare(host.node, world, pacer)
            return Bridge(host, parameters, session, pacer, session)

        return play(world, parameters.options, connect)


def _world(options: RunOptions, loaded: World | None, loaded_with: RunOptions) -> World:
    """Load the world of `options`, unless it is the one that has been `loaded` already."""
    names = ("world", "seed", *WorldOptions.declared())
    if loaded and all(getattr(options, name) == getattr(loaded_with, name) for name in names):
        return loaded
    return options.load(options.world, options.seed)
