"""NumPyro's NUTS on the collapsed program, as the stick step of a truncated tree."""
