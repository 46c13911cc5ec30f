"""All that is not exact: where a chain starts, and the heuristics of early warm-up."""
