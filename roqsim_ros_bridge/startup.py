"""From flags and parameters to a running node."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from roqsim.core.pacing import ASAP, Pacer
from roqsim.errors import InputError
from roqsim.play import play
from roqsim.run.declaration import Given
from roqsim.run.options import RunOptions, WorldOptions
from roqsim.session.session import Session
from roqsim.world.config.ros_settings import BridgeSettings
from roqsim.world.loader import World
from roqsim_ros_bridge.bridge import Bridge
from roqsim_ros_bridge.context import dds_profile
from roqsim_ros_bridge.context.host import Host
from roqsim_ros_bridge.parameters import Parameters
from roqsim_ros_bridge.virtual_time.governor import VirtualTime
from roqsim_ros_bridge.virtual_time.stack import Stack
from roqsim_ros_bridge.virtual_time.summary import Summary


def serve(flags: Given, ros_args: Sequence[str], loaded: World | None) -> int:
    """`loaded` is the world that the flags alone give, if the caller has loaded it already."""
    with _node(flags, ros_args, loaded) as (host, parameters, world):

        def connect(session: Session, pacer: Pacer) -> Bridge:
            parameters.declare(host.node, world, pacer)
            return Bridge(host, parameters, session, pacer, session)

        return play(world, parameters.options, connect)


def serve_with(stack: Stack, flags: Given, ros_args: Sequence[str]) -> Summary:
    """Serve a world on virtual time, until it or the stack ends."""
    governors: list[VirtualTime] = []
    with _node(flags, ros_args, None) as (host, parameters, world):
        options = parameters.options
        if options.lockstep:
            raise InputError(
                "lock-step is for a controller on real time; leave it out of `roqsim run`"
            )

        def connect(session: Session, pacer: Pacer) -> VirtualTime:
            parameters.declare(host.node, world, pacer)
            domain = {"ROS_DOMAIN_ID": str(host.node.context.get_domain_id())}
            stack.start(world.plan.seed, dds_profile.for_stack() | domain)
            session.governor = governor = VirtualTime(session, host, stack)
            governors.append(governor)
            session.attach(Bridge(host, parameters, session, pacer, session, governor))
            return governor

        play(world, replace(options, pacing=options.pacing or ASAP), connect)
    return governors[0].summary()


@contextmanager
def _node(
    flags: Given, ros_args: Sequence[str], loaded: World | None
) -> Iterator[tuple[Host, Parameters, World]]:
    with ExitStack() as hosts:
        # Only a node can read the parameter that names the world, but the world can name the node.
        # So the node starts under its default name, and starts again if the world asks for that.
        default = BridgeSettings()
        host = hosts.enter_context(Host(default.node_name, ros_args))
        parameters = Parameters(host, flags)
        world = _world(parameters.options, loaded, RunOptions.resolve(flags))
        wanted = world.bridge
        if (wanted.node_name, wanted.domain_id) != (default.node_name, default.domain_id):
            hosts.close()
            host = hosts.enter_context(Host(wanted.node_name, ros_args, wanted.domain_id))
        if wanted.node_name != default.node_name:
            earlier, parameters = parameters, Parameters(host, flags, parameters)
            world = _world(parameters.options, world, earlier.options)
        yield host, parameters, world


def _world(options: RunOptions, loaded: World | None, loaded_with: RunOptions) -> World:
    """Load the world of `options`, unless it is the one that has been `loaded` already."""
    names = ("world", "seed", *WorldOptions.declared())
    if loaded and all(getattr(options, name) == getattr(loaded_with, name) for name in names):
        return loaded
    return options.load(options.world, options.seed)
