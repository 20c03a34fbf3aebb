"""Stands for the executor that calls a function as it is."""
