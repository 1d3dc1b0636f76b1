"""What drives and joint controllers are made of: motors, limiters, kinematics and odometry."""
