"""From flags and parameters to a running node."""

import argparse
from contextlib import ExitStack

from roqsim.cli import options
from roqsim.cli.playing import play
from roqsim.core.pacing import Pacer
from roqsim.session import Session
from roqsim.world.loader import load_world
from roqsim.world.ros_settings import BridgeSettings
from roqsim_ros_bridge.bridge import Bridge
from roqsim_ros_bridge.host import Host
from roqsim_ros_bridge.parameters import Parameters


def serve(arguments: argparse.Namespace) -> int:
    ros_args = arguments.ros_args or []
    with ExitStack() as stack:
        first = BridgeSettings()
        host = stack.enter_context(Host(first.node_name, ros_args))
        parameters = Parameters(host.node)
        parameters.complete(arguments)
        overrides = options.world_overrides(arguments)
        world = load_world(arguments.world, overrides, options.resolver(arguments))
        # It takes a node to read the parameter that names the world, and the world can name the node.
        wanted = world.bridge
        if (wanted.node_name, wanted.domain_id) != (first.node_name, first.domain_id):
            stack.close()
            host = stack.enter_context(Host(wanted.node_name, ros_args, wanted.domain_id))
        parameters.choose_pacing(arguments, world)

        def connect(session: Session, pacer: Pacer) -> Bridge:
            parameters.declare(host.node, arguments, world, pacer)
            return Bridge(host, parameters, session, pacer, session)

        return play(world, arguments, connect)
