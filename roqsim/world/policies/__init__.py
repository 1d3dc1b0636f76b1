"""Reading the walking policies that users supply. Nothing in their files is run as code."""
