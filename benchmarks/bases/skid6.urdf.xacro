<?xml version="1.0"?>
<!-- A skid steer with six wheels and no suspension. -->
<robot name="skid6" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="parts.xacro"/>
  <xacro:hull mass="30" length="0.7"/>
  <xacro:axle name="front" x="0.25"/>
  <xacro:axle name="middle"/>
  <xacro:axle name="rear" x="-0.25"/>
  <xacro:diff_drive acceleration="1">
    <joints>
      <left_joint>front_left_joint</left_joint><right_joint>front_right_joint</right_joint>
      <left_joint>middle_left_joint</left_joint><right_joint>middle_right_joint</right_joint>
      <left_joint>rear_left_joint</left_joint><right_joint>rear_right_joint</right_joint>
    </joints>
  </xacro:diff_drive>
</robot>
