"""`Fit`, `fit` and `load`: a thin front over the other folders, none of which imports it."""
