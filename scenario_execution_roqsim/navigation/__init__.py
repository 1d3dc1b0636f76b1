"""Navigation trials: drawing them, running a stack through them, and measuring what the robot did."""
