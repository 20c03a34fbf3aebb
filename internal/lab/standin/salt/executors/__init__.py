"""Stand-ins for the executors, which the minion only looks for by name."""
