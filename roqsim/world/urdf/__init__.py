"""URDF and xacro into a model. `importer` has the steps in order."""
