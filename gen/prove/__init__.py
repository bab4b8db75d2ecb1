"""Proves the rules with an SMT solver, and tests the meanings and encodings that the proofs rest on."""
