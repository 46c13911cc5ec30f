"""Hamiltonian Monte Carlo with the tokens' topics summed out, for small corpora on truncated trees."""
