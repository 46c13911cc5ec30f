"""Saved runs. `docs/reference.md` describes the folder."""
