"""Saved runs. `docs/run-format.md` describes the folder."""
