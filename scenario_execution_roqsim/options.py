"""The environment variables that only a scenario's run reads."""

from dataclasses import dataclass

from roqsim.run import values
from roqsim.run.command_line import TARGET_HELP
from roqsim.run.declaration import Options, option


# fmt: off
@dataclass(frozen=True)
class ScenarioOptions(Options):
    world: str = option("", f"{TARGET_HELP}.", variable="ROQSIM_WORLD")
    world_overrides: str = option(
        "", "An override file, or its content as YAML.", variable="ROQSIM_WORLD_OVERRIDES")
    steps_per_tick: int = option(
        1, "Physics steps in one tick of the scenario.",
        parse=values.number(int, 1, 9_999_999), variable="ROQSIM_STEPS_PER_TICK")
    scene_export_dir: str = option(
        "", "Write each world to this folder, for a browser.", variable="ROQSIM_SCENE_EXPORT_DIR")
    ros: bool | None = option(
        None, "Put the world's topics on ROS. The default is on under the ROS runner.",
        parse=values.switch, variable="ROQSIM_ROS")
    sim_control: bool | None = option(
        None, "With ROS, also serve the services. The default is on under the ROS runner.",
        parse=values.switch, variable="ROQSIM_SIM_CONTROL")
    tf_namespace: str = option(
        "", "With ROS, the namespace of the tf topics.", variable="ROQSIM_TF_NAMESPACE")
# fmt: on
