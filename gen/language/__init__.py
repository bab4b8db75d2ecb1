"""Reads descriptions, and expands them into forms and instances. docs/rules.md describes the language."""
