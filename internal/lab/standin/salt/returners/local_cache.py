"""Stands for the job cache in the master's cachedir."""
