"""Pictures of snapshots, taken off the stepping thread."""
