"""The scores that the field publishes: Bliss, HSA, Loewe, ZIP, CSS and their companions."""
