<?xml version="1.0"?>
<!-- Two wheels and a ball caster, with a trailer on a free hitch. -->
<robot name="trailer" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="parts.xacro"/>
  <xacro:hull mass="15" x="-0.1"/>
  <xacro:axle name="drive"/>
  <xacro:ball x="-0.35"/>
  <xacro:hull name="trailer" mass="4" x="-0.6" length="0.4"/>
  <joint name="hitch" type="continuous">
    <parent link="base_link"/><child link="drawbar"/><origin xyz="-0.4 0 0.1"/><axis xyz="0 0 1"/>
  </joint>
  <link name="drawbar"><xacro:solid mass="0.2" ixx="0.0005" iyy="0.0005" izz="0.0005"/></link>
  <!-- It lets the trailer pitch, so that the load on every wheel is determinate. -->
  <joint name="hitch_pitch" type="revolute">
    <parent link="drawbar"/><child link="tongue"/><axis xyz="0 1 0"/>
    <limit lower="-0.5" upper="0.5" effort="0" velocity="50"/>
  </joint>
  <link name="tongue"><xacro:solid mass="0.1" ixx="0.0002" iyy="0.0002" izz="0.0002"/></link>
  <joint name="tongue_joint" type="fixed">
    <parent link="tongue"/><child link="trailer"/><origin xyz="0 0 -0.1"/>
  </joint>
  <xacro:axle name="trailer" parent="trailer" x="-0.7" effort="0"/>
  <xacro:diff_drive acceleration="1">
    <joints>
      <left_joint>drive_left_joint</left_joint><right_joint>drive_right_joint</right_joint>
    </joints>
  </xacro:diff_drive>
</robot>
