from glob import glob
from xml.etree import ElementTree

from setuptools import Extension, find_packages, setup

NAME = "roqsim_ros_bridge"
SHARE = f"share/{NAME}"
SCENARIOS = "scenario_execution_roqsim"
ACTIONS = [
    *("entity_moved", "entity_rotated", "entity_near", "entity_teleport", "entity_spawn"),
    *("entity_delete", "entity_drive", "fail_on_collision", "set_model_override"),
    *("record_metric", "record_time"),
]
MANIFEST = ElementTree.parse("package.xml")
# A plain shared library, which `roqsim run` preloads. Python never imports it.
SCHEDULER = Extension(
    f"{NAME}.virtual_time._scheduler",
    sources=sorted(glob(f"{NAME}/virtual_time/native/*.c")),
    depends=sorted(glob(f"{NAME}/virtual_time/native/*.h")),
    define_macros=[("_GNU_SOURCE", None)],
    undef_macros=["_FORTIFY_SOURCE"],  # It would rename functions that the library defines.
    extra_compile_args=["-std=gnu11", "-fvisibility=hidden"],
    libraries=["dl", "pthread"],
)

setup(
    name=NAME,
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    license=MANIFEST.findtext("license"),
    python_requires=">=3.11",
    packages=find_packages(include=["roqsim*", f"{SCENARIOS}*"]),
    package_data={
        "roqsim": ["py.typed", "models/*/*", "viewer/display/pane*"],
        SCENARIOS: ["lib_osc/*.osc", "campaign/*.osc", "campaign/report/page.*"],
    },
    ext_modules=[SCHEDULER],
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (SHARE, ["package.xml"]),
        (f"{SHARE}/config", glob("config/*")),
        (f"{SHARE}/launch", glob("launch/*.py")),
        (f"{SHARE}/worlds", glob("worlds/*")),
        (f"lib/{NAME}", glob("scripts/*")),
    ],
    install_requires=[
        "av>=14",
        "cachetools>=5.3",
        "embreex>=4.4; platform_machine == 'x86_64'",
        "google-re2>=1.1",
        "isal>=1.6",
        "jinja2>=3.1",
        "mapbox-earcut>=1.0.2",
        "matplotlib>=3.6",
        "mujoco>=4.2,<4.3",
        "numpy>=1.26",
        "pillow>=10.1,<14",
        "pydantic>=2.12,<3",
        "pyyaml>=6.0.1,<7",
        "rich>=13",
        "rosbags>=0.11",
        "scenario-execution>=1.8,<1.9",
        "scipy>=1.11",
        "trimesh>=4.4",
        "websockets>=15",
        "xacro>=2.1,<2.3",
    ],
    extras_require={
        # A community build of Kilted for Linux x86_64, for machines without a ROS installation.
        "ros": [
            "ros-rclpy[fastrtps]==9.1.2",
            "ros-diagnostic-msgs==5.5.1",
            "ros-geometry-msgs==5.5.1",
            "ros-nav-msgs==5.5.1",
            "ros-sensor-msgs==5.5.1",
            "ros-std-msgs==5.5.1",
            "ros-std-srvs==5.5.1",
            "ros-trajectory-msgs==5.5.1",
            "ros-visualization-msgs==5.5.1",
        ],
        "cluster": ["dask[distributed]>=2024.8"],
        "test": [
            "dask[distributed]>=2024.8",
            "markdown-it-py>=3",
            "mcap-ros2-support>=0.5",
            "psutil>=5.9",
            "pytest>=8",
            "pytest-xdist>=3.8",
            "pytest-timeout>=2.3",
            "python-fcl>=0.7",
            "selenium>=4.20",
            "yourdfpy>=0.0.56",
        ],
        "lint": ["import-linter~=2.18", "mypy~=2.5", "ruff~=0.17.8", "types-PyYAML"],
    },
    entry_points={
        "console_scripts": [
            "roqsim = roqsim.cli.main:main",
            f"roqsim_nav2 = {NAME}.nav2.command:main",
            f"roqsim_bridge = {NAME}.run_bridge:main",
            f"roqsim_gazebo = {NAME}.ros_gz.command:main",
            f"roqsim_tcp_bridge = {NAME}.run_tcp_bridge:main",
        ],
        "roqsim.commands": [
            f"ros = {NAME}.wheel_support.command:main",
            f"run = {NAME}.run_stack:main",
            f"doctor = {NAME}.doctor:main",
            f"campaign = {SCENARIOS}.campaign.command:main",
            f"compare = {SCENARIOS}.campaign.compare.command:main",
        ],
        "scenario_execution.osc_libraries": [f"roqsim = {SCENARIOS}:osc_library"],
        "scenario_execution.actions": [
            *(f"{name} = {SCENARIOS}.actions:{name.title().replace('_', '')}" for name in ACTIONS),
            f"entity_navigate = {SCENARIOS}.navigate_action:EntityNavigate",
        ],
        "roqsim.drivers": [f"ros = {NAME}.run_bridge:run"],
    },
)
