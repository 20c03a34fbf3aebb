"""Stand-ins for the returners, which the master only looks for by name."""
