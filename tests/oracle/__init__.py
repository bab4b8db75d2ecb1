"""Tests the meanings and encodings that the proofs rest on, against assemblers, processors and llc."""
