"""Shows that a function's final instructions refine its IR. docs/validation.md says what that means."""
