"""Proves the rules with an SMT solver."""
