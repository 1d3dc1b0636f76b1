"""What every program that runs a world shares: its options, its recording and its command line."""
