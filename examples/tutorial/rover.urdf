<?xml version="1.0"?>
<!-- The tutorial's robot: two wheels, a ball caster and a lidar, with the tags that Gazebo reads. -->
<robot name="rover">
  <material name="orange"><color rgba="0.95 0.5 0.1 1"/></material>
  <material name="black"><color rgba="0.1 0.1 0.1 1"/></material>

  <link name="base_link">
    <visual>
      <origin xyz="-0.08 0 0.02"/>
      <geometry><box size="0.4 0.28 0.1"/></geometry>
      <material name="orange"/>
    </visual>
    <collision>
      <origin xyz="-0.08 0 0.02"/>
      <geometry><box size="0.4 0.28 0.1"/></geometry>
    </collision>
    <inertial>
      <origin xyz="-0.08 0 0.02"/>
      <mass value="5"/>
      <inertia ixx="0.037" iyy="0.071" izz="0.099" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <link name="left_wheel">
    <visual>
      <geometry><cylinder radius="0.08" length="0.04"/></geometry>
      <material name="black"/>
    </visual>
    <collision><geometry><cylinder radius="0.08" length="0.04"/></geometry></collision>
    <inertial>
      <mass value="0.3"/>
      <inertia ixx="0.0005" iyy="0.0005" izz="0.001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="left_wheel_joint" type="continuous">
    <parent link="base_link"/>
    <child link="left_wheel"/>
    <origin xyz="0 0.17 0" rpy="-1.5708 0 0"/>
    <axis xyz="0 0 1"/>
  </joint>

  <link name="right_wheel">
    <visual>
      <geometry><cylinder radius="0.08" length="0.04"/></geometry>
      <material name="black"/>
    </visual>
    <collision><geometry><cylinder radius="0.08" length="0.04"/></geometry></collision>
    <inertial>
      <mass value="0.3"/>
      <inertia ixx="0.0005" iyy="0.0005" izz="0.001" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="right_wheel_joint" type="continuous">
    <parent link="base_link"/>
    <child link="right_wheel"/>
    <origin xyz="0 -0.17 0" rpy="-1.5708 0 0"/>
    <axis xyz="0 0 1"/>
  </joint>

  <link name="caster">
    <visual>
      <geometry><sphere radius="0.03"/></geometry>
      <material name="black"/>
    </visual>
    <collision><geometry><sphere radius="0.03"/></geometry></collision>
  </link>
  <joint name="caster_joint" type="fixed">
    <parent link="base_link"/>
    <child link="caster"/>
    <origin xyz="-0.23 0 -0.05"/>
  </joint>

  <link name="laser">
    <visual>
      <geometry><cylinder radius="0.04" length="0.06"/></geometry>
      <material name="black"/>
    </visual>
  </link>
  <joint name="laser_joint" type="fixed">
    <parent link="base_link"/>
    <child link="laser"/>
    <origin xyz="0.05 0 0.1"/>
  </joint>

  <gazebo reference="laser">
    <sensor name="lidar" type="gpu_lidar">
      <topic>scan</topic>
      <gz_frame_id>laser</gz_frame_id>
      <update_rate>10</update_rate>
      <lidar>
        <scan>
          <horizontal>
            <samples>181</samples>
            <min_angle>-1.5708</min_angle>
            <max_angle>1.5708</max_angle>
          </horizontal>
        </scan>
        <range><min>0.1</min><max>12</max></range>
      </lidar>
    </sensor>
  </gazebo>

  <gazebo>
    <plugin name="gz::sim::systems::DiffDrive" filename="gz-sim-diff-drive-system">
      <left_joint>left_wheel_joint</left_joint>
      <right_joint>right_wheel_joint</right_joint>
      <wheel_separation>0.34</wheel_separation>
      <wheel_radius>0.08</wheel_radius>
      <min_linear_acceleration>-1</min_linear_acceleration>
      <max_linear_acceleration>1</max_linear_acceleration>
      <topic>cmd_vel</topic>
      <odom_topic>odom</odom_topic>
    </plugin>
  </gazebo>
</robot>
