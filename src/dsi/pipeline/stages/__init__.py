"""The functions behind the workflow's scripts: from a rule's files and params to its outputs.

Most jobs are short, so each function imports torch and the simulators only if it uses them. One
that takes `code`, a digest of the code behind it, goes on from an interrupted attempt of the same.
"""
