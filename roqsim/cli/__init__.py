"""The `roqsim` command: one thin module for each of its subcommands."""
