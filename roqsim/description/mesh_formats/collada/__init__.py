"""COLLADA 1.4 and 1.5. The unit and node transforms apply. As in RViz, the up axis does not."""
