"""Listing the installed plugins, and scaffolding a new one."""
