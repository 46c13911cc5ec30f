"""How wide a tree the corpus suggests, from its counts alone: no fit, no JAX and no compiled code."""
