"""The description language's compiler and prover. docs/rules.md describes the language."""
