"""Screens of many blocks: their tables, their ranking, and false-discovery control."""
