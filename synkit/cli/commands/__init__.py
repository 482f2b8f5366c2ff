"""Each module here defines `command`, and imports no numerical library until it runs."""
