<?xml version="1.0"?>
<package format="3">
  <name>roqsim_ros_bridge</name>
  <version>0.1.0</version>
  <description>A fast, repeatable robot simulator for ROS 2, on MuJoCo.</description>
  <maintainer email="maintainers@example.invalid">The roqsim_ros_bridge maintainers</maintainer>
  <license>Apache-2.0</license>

  <!-- MuJoCo and the other Python libraries come from PyPI: see install_requires in setup.py. -->
  <exec_depend>ament_index_python</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rosgraph_msgs</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>simulation_interfaces</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>trajectory_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
