"""Reads a body's syntax tree with each name resolved to the object it stands for. It calls none of the user's code.

Each layer adds to the one before: recorder, expressions, statements, helpers, calls, engine_calls.
"""
