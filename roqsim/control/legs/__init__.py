"""Walking: a trot for four legs, and learned policies for any robot."""
