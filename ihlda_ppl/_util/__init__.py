"""Printing users' text, notes on stderr, and writing all files or none."""
