"""The description language, its compiler and its prover."""
