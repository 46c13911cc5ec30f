"""Checks of the sampler, and corpora simulated from the model."""
