"""Writing files safely, even when the program is interrupted."""
