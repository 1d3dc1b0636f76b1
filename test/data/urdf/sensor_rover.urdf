<!-- A rover with a GNSS receiver, a ranger, a magnetometer, a bumper, a load cell and a small battery. -->
<robot name="sensor_rover">
  <link name="base_link">
    <inertial><mass value="10"/><inertia ixx="0.2" iyy="0.2" izz="0.2" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><geometry><box size="0.5 0.3 0.1"/></geometry></collision>
  </link>
  <link name="left">
    <inertial><mass value="0.5"/><inertia ixx="0.002" iyy="0.002" izz="0.002" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin rpy="1.5708 0 0"/><geometry><cylinder radius="0.1" length="0.04"/></geometry></collision>
  </link>
  <link name="right">
    <inertial><mass value="0.5"/><inertia ixx="0.002" iyy="0.002" izz="0.002" ixy="0" ixz="0" iyz="0"/></inertial>
    <collision><origin rpy="1.5708 0 0"/><geometry><cylinder radius="0.1" length="0.04"/></geometry></collision>
  </link>
  <link name="skid"><collision><geometry><sphere radius="0.05"/></geometry></collision></link>
  <link name="mast">
    <inertial><mass value="1"/><inertia ixx="0.001" iyy="0.001" izz="0.001" ixy="0" ixz="0" iyz="0"/></inertial>
  </link>
  <joint name="left_joint" type="continuous">
    <parent link="base_link"/><child link="left"/><origin xyz="0.1 0.2 0"/><axis xyz="0 1 0"/>
  </joint>
  <joint name="right_joint" type="continuous">
    <parent link="base_link"/><child link="right"/><origin xyz="0.1 -0.2 0"/><axis xyz="0 1 0"/>
  </joint>
  <joint name="skid_joint" type="fixed">
    <parent link="base_link"/><child link="skid"/><origin xyz="-0.2 0 -0.05"/>
  </joint>
  <joint name="mast_joint" type="fixed">
    <parent link="base_link"/><child link="mast"/><origin xyz="0 0 0.2"/>
  </joint>
  <gazebo>
    <plugin name="drive" filename="libgazebo_ros_diff_drive.so">
      <left_joint>left_joint</left_joint><right_joint>right_joint</right_joint>
      <wheel_separation>0.4</wheel_separation><wheel_diameter>0.2</wheel_diameter>
    </plugin>
    <plugin name="gz::sim::systems::LinearBatteryPlugin" filename="gz-sim-linearbatteryplugin-system">
      <battery_name>main</battery_name><voltage>12.0</voltage><capacity>0.0005</capacity>
      <power_load>24</power_load><smooth_current_tau>0.1</smooth_current_tau>
    </plugin>
  </gazebo>
  <gazebo reference="mast">
    <sensor name="antenna" type="gps">
      <gps><position_sensing>
        <vertical><noise type="gaussian"><stddev>0.01</stddev></noise></vertical>
      </position_sensing></gps>
      <plugin name="gps" filename="libgazebo_ros_gps_sensor.so"/>
    </sensor>
    <sensor name="compass" type="magnetometer"/>
    <sensor name="ping" type="ray">
      <ray><range><min>0.05</min><max>8.0</max></range></ray>
      <plugin name="ping" filename="libgazebo_ros_ray_sensor.so">
        <output_type>sensor_msgs/Range</output_type>
      </plugin>
    </sensor>
  </gazebo>
  <gazebo reference="base_link">
    <sensor name="hull" type="contact"><contact><collision>base_link_collision</collision></contact></sensor>
  </gazebo>
  <gazebo reference="mast_joint">
    <sensor name="cell" type="force_torque">
      <force_torque><force><x><noise type="gaussian"><stddev>0.1</stddev></noise></x></force></force_torque>
    </sensor>
  </gazebo>
</robot>
