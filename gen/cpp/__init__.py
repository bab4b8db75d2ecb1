"""Compiles descriptions to C++."""
