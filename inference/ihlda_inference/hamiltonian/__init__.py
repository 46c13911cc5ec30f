"""Hamiltonian Monte Carlo with the topics summed out. `README.md` in this folder has the equations."""
