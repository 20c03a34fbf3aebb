"""The execution modules. The loader gives each of them these names:

__opts__     the configuration
__grains__   the grains
__salt__     the other modules' functions
__context__  where a function puts the job's "retcode"
__files__    a function from a prefix to the master's files with that prefix
"""
