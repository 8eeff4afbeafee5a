"""Models on disk. docs/saving.md gives the format."""
