"""COLLADA 1.4 and 1.5.

The unit and the node transforms apply. The up axis does not, as in RViz and Gazebo.
"""

from roqsim.description.mesh_formats.collada.scene import decode

__all__ = ["decode"]
