<?xml version="1.0"?>
<!-- Two wheels and a ball caster, with motors that are too weak for the ramp. -->
<robot name="weak" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="parts.xacro"/>
  <xacro:hull mass="15" x="-0.1"/>
  <xacro:axle name="drive" effort="0.8"/>
  <xacro:ball x="-0.35"/>
  <xacro:diff_drive>
    <joints>
      <left_joint>drive_left_joint</left_joint><right_joint>drive_right_joint</right_joint>
    </joints>
  </xacro:diff_drive>
</robot>
