"""From flags and parameters to a running node."""

import argparse
import copy
from contextlib import ExitStack

from roqsim.cli.flags import options
from roqsim.cli.playing import play
from roqsim.core.pacing import Pacer
from roqsim.session.session import Session
from roqsim.world.config.ros_settings import BridgeSettings
from roqsim.world.loader import World, load_world
from roqsim_ros_bridge.bridge import Bridge
from roqsim_ros_bridge.context.host import Host
from roqsim_ros_bridge.parameters import Parameters


def serve(flags: argparse.Namespace, loaded: World | None) -> int:
    """`loaded` is the world that the flags alone give, if the caller has it."""
    ros_args = flags.ros_args or []
    with ExitStack() as stack:
        first = BridgeSettings()
        host = stack.enter_context(Host(first.node_name, ros_args))
        parameters = Parameters(host)
        arguments = _completed(flags, parameters)
        world = _world(arguments, flags, loaded)
        # It takes a node to read the parameter that names the world, and the world can name the node.
        wanted = world.bridge
        if (wanted.node_name, wanted.domain_id) != (first.node_name, first.domain_id):
            stack.close()
            host = stack.enter_context(Host(wanted.node_name, ros_args, wanted.domain_id))
        if wanted.node_name != first.node_name:
            parameters = Parameters(host, parameters)
            earlier, arguments = arguments, _completed(flags, parameters)
            world = _world(arguments, earlier, world)
        parameters.choose_pacing(arguments, world)

        def connect(session: Session, pacer: Pacer) -> Bridge:
            parameters.declare(host.node, arguments, world, pacer)
            return Bridge(host, parameters, session, pacer, session)

        return play(world, arguments, connect)


def _completed(flags: argparse.Namespace, parameters: Parameters) -> argparse.Namespace:
    arguments = copy.copy(flags)
    parameters.complete(arguments)
    return arguments


def _world(
    arguments: argparse.Namespace, earlier: argparse.Namespace, loaded: World | None
) -> World:
    """`loaded` came from `earlier`, and serves if the two ask for the same."""
    sources = ("world", "seed", "set", "override", "resource_dir")
    if loaded and all(getattr(arguments, name) == getattr(earlier, name) for name in sources):
        return loaded
    return load_world(
        arguments.world, options.world_overrides(arguments), options.resolver(arguments)
    )
