"""What the daemons and the programs share."""
