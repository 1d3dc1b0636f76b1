<?xml version="1.0"?>
<!-- A skid steer with four wheels. Its commands are steps. -->
<robot name="skid4" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="parts.xacro"/>
  <xacro:hull mass="20"/>
  <xacro:axle name="front" x="0.18"/>
  <xacro:axle name="rear" x="-0.18"/>
  <xacro:diff_drive>
    <joints>
      <left_joint>front_left_joint</left_joint><right_joint>front_right_joint</right_joint>
      <left_joint>rear_left_joint</left_joint><right_joint>rear_right_joint</right_joint>
    </joints>
  </xacro:diff_drive>
</robot>
