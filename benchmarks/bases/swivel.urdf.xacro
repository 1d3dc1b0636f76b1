<?xml version="1.0"?>
<!-- A swivel caster with 40 mm of trail, and an axle that is 0.15 m ahead of base_link. -->
<robot name="swivel" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="parts.xacro"/>
  <xacro:hull mass="15"/>
  <xacro:axle name="drive" x="0.15"/>
  <link name="caster_fork"><xacro:solid mass="0.2" ixx="0.0002" iyy="0.0002" izz="0.0002"/></link>
  <joint name="caster_swivel" type="continuous">
    <parent link="base_link"/><child link="caster_fork"/><origin xyz="-0.25 0 0.09"/><axis xyz="0 0 1"/>
  </joint>
  <link name="caster_wheel">
    <xacro:solid mass="0.2" ixx="0.0001" iyy="0.00016" izz="0.0001"/>
    <xacro:tread radius="0.04" width="0.02"/>
  </link>
  <xacro:hub name="caster_wheel" parent="caster_fork" xyz="-0.04 0 -0.05"/>
  <xacro:friction link="caster_wheel" mu="0.8"/>
  <xacro:diff_drive acceleration="1">
    <joints>
      <left_joint>drive_left_joint</left_joint><right_joint>drive_right_joint</right_joint>
    </joints>
  </xacro:diff_drive>
</robot>
