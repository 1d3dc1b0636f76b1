"""MuJoCo's state and stepping, with the corrections that its contacts and servos need."""
