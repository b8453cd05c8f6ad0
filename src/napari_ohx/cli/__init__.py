"""The `ohx` command."""
