<?xml version="1.0"?>
<!-- Mecanum wheels as Gazebo models them: spheres that grip only along their rollers. -->
<robot name="mecanum" xmlns:xacro="http://www.ros.org/wiki/xacro" xmlns:gz="http://gazebosim.org/schema">
  <xacro:include filename="parts.xacro"/>
  <xacro:macro name="mecanum_wheel" params="name x y">
    <link name="${name}">
      <xacro:solid mass="1" ixx="0.004" iyy="0.005" izz="0.004"/>
      <collision><geometry><sphere radius="0.1"/></geometry></collision>
    </link>
    <xacro:hub name="${name}" parent="base_link" xyz="${x} ${y} 0.1" effort="30"/>
    <gazebo reference="${name}">
      <collision><surface><friction><ode>
        <mu>0.8</mu><mu2>0</mu2>
        <fdir1 gz:expressed_in="base_link">1 ${-1 if x * y > 0 else 1} 0</fdir1>
      </ode></friction></surface></collision>
    </gazebo>
  </xacro:macro>
  <xacro:hull mass="20"/>
  <xacro:mecanum_wheel name="front_left" x="0.18" y="0.2"/>
  <xacro:mecanum_wheel name="front_right" x="0.18" y="-0.2"/>
  <xacro:mecanum_wheel name="rear_left" x="-0.18" y="0.2"/>
  <xacro:mecanum_wheel name="rear_right" x="-0.18" y="-0.2"/>
  <gazebo>
    <plugin filename="gz-sim-mecanum-drive-system" name="gz::sim::systems::MecanumDrive">
      <front_left_joint>front_left_joint</front_left_joint><front_right_joint>front_right_joint</front_right_joint>
      <back_left_joint>rear_left_joint</back_left_joint><back_right_joint>rear_right_joint</back_right_joint>
      <wheelbase>0.36</wheelbase><wheel_separation>0.4</wheel_separation><wheel_radius>0.1</wheel_radius>
      <min_acceleration>-1</min_acceleration><max_acceleration>1</max_acceleration>
    </plugin>
  </gazebo>
</robot>
