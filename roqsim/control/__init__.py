"""The parts of drives and joint controllers: motors, limiters, kinematics and odometry."""
