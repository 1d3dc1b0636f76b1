"""The interface packages that the simulator uses and the ROS wheels lack.

Type support is generated from the declarations in `layouts`, with the rosidl generators that the
wheels carry. The types have the standard's hashes, so they talk to any ROS 2 installation.
Importing this package imports nothing from ROS.
"""
