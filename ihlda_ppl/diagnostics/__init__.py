"""Whether a fit's chains agree, and which of its topics they agree on.

`plots` draws traces and ranks, and `predictive` compares the corpus with replicates from the model.
"""
