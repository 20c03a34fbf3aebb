"""A stand-in for Salt, written for saltup's tests. It holds none of Salt's code.

It has Salt's programs and entry points, imports the libraries that Salt imports, keeps its files where Salt does,
and fails as Salt was seen to fail, in the same words. Its protocol is its own, and is not secure.
"""
