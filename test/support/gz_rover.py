"""A robot with gz's own plugins and sensors, whose topics have gz's default names."""

_INERTIA = '<inertia ixx="{0}" iyy="{0}" izz="{0}" ixy="0" ixz="0" iyz="0"/>'
_WHEEL = """
  <link name="{side}"><inertial><mass value="0.5"/>{inertia}</inertial>
    <collision><origin rpy="1.5708 0 0"/>
      <geometry><cylinder radius="0.1" length="0.04"/></geometry></collision></link>
  <joint name="{side}_joint" type="continuous"><parent link="base_link"/><child link="{side}"/>
    <origin xyz="0.1 {y} 0"/><axis xyz="0 1 0"/></joint>"""
LIDAR = """<sensor name="{name}" type="gpu_lidar"><update_rate>10</update_rate>{topic}<lidar>
    <scan><horizontal><samples>5</samples><min_angle>-0.2</min_angle><max_angle>0.2</max_angle>
    </horizontal></scan><range><min>0.05</min><max>12</max></range></lidar></sensor>"""


def rover(more="", visual='<box size="0.1 0.1 0.1"/>'):
    """Its axle is 0.1 m above the floor, and its lidar `top` is 0.2 m above its origin."""
    wheels = (
        _WHEEL.format(side=side, y=y, inertia=_INERTIA.format(0.002))
        for side, y in (("left", 0.2), ("right", -0.2))
    )
    return f"""<robot name="rover">
  <link name="base_link"><inertial><mass value="10"/>{_INERTIA.format(0.2)}</inertial>
    <visual><geometry>{visual}</geometry></visual>
    <collision><geometry><box size="0.5 0.3 0.1"/></geometry></collision></link>{"".join(wheels)}
  <link name="skid"><inertial><mass value="0.1"/>{_INERTIA.format(0.0001)}</inertial>
    <collision><geometry><sphere radius="0.05"/></geometry></collision></link>
  <joint name="skid_joint" type="fixed"><parent link="base_link"/><child link="skid"/>
    <origin xyz="-0.2 0 -0.05"/></joint>
  <link name="mast"/>
  <joint name="mast_joint" type="fixed"><parent link="base_link"/><child link="mast"/>
    <origin xyz="0 0 0.2"/></joint>
  <gazebo><plugin name="gz::sim::systems::DiffDrive" filename="gz-sim-diff-drive-system">
    <left_joint>left_joint</left_joint><right_joint>right_joint</right_joint>
    <wheel_separation>0.4</wheel_separation><wheel_radius>0.1</wheel_radius>
    <max_linear_acceleration>1</max_linear_acceleration></plugin>
    <plugin name="gz::sim::systems::JointStatePublisher" filename="gz-sim-joint-state-publisher-system"/>
  </gazebo>
  <gazebo reference="mast">{LIDAR.format(name="top", topic="")}</gazebo>{more}
</robot>"""
