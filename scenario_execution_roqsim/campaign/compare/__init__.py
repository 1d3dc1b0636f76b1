"""`roqsim compare`: whether one campaign did worse than another."""
