"""A stand-in for Salt, written for saltup's tests. It holds none of Salt's code.

It has Salt's entry points and programs, imports the libraries that Salt
imports, and keeps its files where Salt does. It manages nothing.
"""
