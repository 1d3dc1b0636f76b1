"""The programs that take the place of Gazebo's and ros_gz's in a launch file."""
