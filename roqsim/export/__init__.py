"""Writers of other tools' formats, one module for each kind of `roqsim export`."""
