<?xml version="1.0"?>
<!-- Two wheels of radius 0.05 m, 0.3 m apart, and a ball caster. Prepared for Gazebo Classic. -->
<robot name="rover">
  <material name="paint"><color rgba="0.1 0.3 0.8 1"/></material>

  <link name="base_footprint"/>
  <link name="base_link">
    <visual><geometry><box size="0.4 0.25 0.06"/></geometry><material name="paint"/></visual>
    <collision><geometry><box size="0.4 0.25 0.06"/></geometry></collision>
    <inertial>
      <origin xyz="-0.05 0 0"/>
      <mass value="3"/>
      <inertia ixx="0.017" iyy="0.041" izz="0.056" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="base_joint" type="fixed">
    <parent link="base_footprint"/><child link="base_link"/><origin xyz="0 0 0.08"/>
  </joint>

  <link name="left_wheel">
    <collision><geometry><cylinder radius="0.05" length="0.02"/></geometry></collision>
    <inertial><mass value="0.1"/><inertia ixx="7e-5" iyy="7e-5" izz="1.2e-4"/></inertial>
  </link>
  <joint name="left_axle" type="continuous">
    <parent link="base_link"/><child link="left_wheel"/>
    <origin xyz="0 0.15 -0.03" rpy="-1.5708 0 0"/><axis xyz="0 0 1"/>
  </joint>
  <link name="right_wheel">
    <collision><geometry><cylinder radius="0.05" length="0.02"/></geometry></collision>
    <inertial><mass value="0.1"/><inertia ixx="7e-5" iyy="7e-5" izz="1.2e-4"/></inertial>
  </link>
  <joint name="right_axle" type="continuous">
    <parent link="base_link"/><child link="right_wheel"/>
    <origin xyz="0 -0.15 -0.03" rpy="1.5708 0 0"/><axis xyz="0 0 1"/>
  </joint>

  <link name="caster"><collision><geometry><sphere radius="0.02"/></geometry></collision></link>
  <joint name="caster_joint" type="fixed">
    <parent link="base_link"/><child link="caster"/><origin xyz="-0.17 0 -0.06"/>
  </joint>

  <link name="laser"><visual><geometry><cylinder radius="0.04" length="0.04"/></geometry></visual></link>
  <joint name="laser_joint" type="fixed">
    <parent link="base_link"/><child link="laser"/><origin xyz="0.1 0 0.12"/>
  </joint>

  <gazebo reference="laser">
    <sensor name="scanner" type="ray">
      <update_rate>5</update_rate>
      <ray>
        <scan><horizontal><samples>3</samples><min_angle>0</min_angle><max_angle>3.14159</max_angle></horizontal></scan>
        <range><min>0.1</min><max>12</max></range>
      </ray>
      <plugin name="scan" filename="libgazebo_ros_ray_sensor.so">
        <ros><remapping>~/out:=scan</remapping></ros>
        <output_type>sensor_msgs/LaserScan</output_type>
        <frame_name>laser</frame_name>
      </plugin>
    </sensor>
  </gazebo>
  <gazebo>
    <plugin name="drive" filename="libgazebo_ros_diff_drive.so">
      <left_joint>left_axle</left_joint>
      <right_joint>right_axle</right_joint>
      <wheel_separation>0.3</wheel_separation>
      <wheel_diameter>0.1</wheel_diameter>
      <publish_odom_tf>true</publish_odom_tf>
    </plugin>
  </gazebo>
</robot>
