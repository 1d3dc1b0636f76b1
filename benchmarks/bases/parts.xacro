<?xml version="1.0"?>
<!-- What the bases are made of. Each base_link is on the floor, and each wheel has a radius of 0.1 m. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro" xmlns:gz="http://gazebosim.org/schema">
  <!-- cylinder, or sphere for a tyre that can touch the floor at only one point. -->
  <xacro:arg name="tyre" default="cylinder"/>
  <xacro:property name="tyre" value="$(arg tyre)"/>

  <xacro:macro name="solid" params="mass ixx iyy izz xyz:='0 0 0'">
    <inertial>
      <origin xyz="${xyz}"/><mass value="${mass}"/>
      <inertia ixx="${ixx}" iyy="${iyy}" izz="${izz}" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </xacro:macro>

  <xacro:macro name="hull" params="mass x:=0 length:=0.6 name:=base_link">
    <link name="${name}">
      <xacro:solid mass="${mass}" xyz="${x} 0 0.15" ixx="${mass * 0.1 / 12}"
                   iyy="${mass * (length**2 + 0.01) / 12}" izz="${mass * (length**2 + 0.09) / 12}"/>
      <collision><origin xyz="${x} 0 0.15"/><geometry><box size="${length} 0.3 0.1"/></geometry></collision>
    </link>
  </xacro:macro>

  <xacro:macro name="friction" params="link mu">
    <gazebo reference="${link}"><mu1>${mu}</mu1><mu2>${mu}</mu2></gazebo>
  </xacro:macro>

  <xacro:macro name="tread" params="radius width">
    <collision>
      <origin rpy="${pi / 2} 0 0"/>
      <geometry>
        <xacro:if value="${tyre == 'sphere'}"><sphere radius="${radius}"/></xacro:if>
        <xacro:unless value="${tyre == 'sphere'}"><cylinder radius="${radius}" length="${width}"/></xacro:unless>
      </geometry>
    </collision>
  </xacro:macro>

  <xacro:macro name="hub" params="name parent xyz effort:=0">
    <joint name="${name}_joint" type="continuous">
      <parent link="${parent}"/><child link="${name}"/><origin xyz="${xyz}"/><axis xyz="0 1 0"/>
      <xacro:if value="${effort > 0}"><limit effort="${effort}" velocity="50"/></xacro:if>
    </joint>
  </xacro:macro>

  <xacro:macro name="axle" params="name x:=0 mu:=0.8 effort:=30 parent:=base_link">
    <xacro:wheel name="${name}_left" y="0.2"/>
    <xacro:wheel name="${name}_right" y="-0.2"/>
  </xacro:macro>

  <xacro:macro name="wheel" params="name y x:=^ mu:=^ effort:=^ parent:=^">
    <link name="${name}">
      <xacro:solid mass="1" ixx="0.0026" iyy="0.005" izz="0.0026"/>
      <xacro:tread radius="0.1" width="0.04"/>
    </link>
    <xacro:hub name="${name}" parent="${parent}" xyz="${x} ${y} 0.1" effort="${effort}"/>
    <xacro:friction link="${name}" mu="${mu}"/>
  </xacro:macro>

  <xacro:macro name="ball" params="x">
    <link name="ball">
      <xacro:solid mass="0.1" ixx="0.0001" iyy="0.0001" izz="0.0001"/>
      <collision><geometry><sphere radius="0.05"/></geometry></collision>
    </link>
    <joint name="ball_joint" type="fixed">
      <parent link="base_link"/><child link="ball"/><origin xyz="${x} 0 0.05"/>
    </joint>
    <xacro:friction link="ball" mu="0"/>
  </xacro:macro>

  <!-- In m/s², and twice as much in rad/s². With none, a command is a step. -->
  <xacro:macro name="diff_drive" params="acceleration:=0 **joints">
    <gazebo>
      <plugin filename="gz-sim-diff-drive-system" name="gz::sim::systems::DiffDrive">
        <xacro:insert_block name="joints"/>
        <wheel_separation>0.4</wheel_separation><wheel_radius>0.1</wheel_radius>
        <xacro:if value="${acceleration > 0}">
          <max_linear_acceleration>${acceleration}</max_linear_acceleration>
          <min_linear_acceleration>${-acceleration}</min_linear_acceleration>
          <max_angular_acceleration>${2 * acceleration}</max_angular_acceleration>
          <min_angular_acceleration>${-2 * acceleration}</min_angular_acceleration>
        </xacro:if>
      </plugin>
    </gazebo>
  </xacro:macro>
</robot>
