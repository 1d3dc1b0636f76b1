"""Reading SDFormat, the format of Gazebo's worlds and models, into descriptions."""
