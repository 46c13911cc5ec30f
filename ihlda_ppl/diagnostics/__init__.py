"""Whether a fit's chains agree, and which of its topics they agree on.

`plots` draws traces and ranks, and `predictive` compares the corpus with replicates from the model.
"""

from ihlda_ppl.diagnostics.diagnosis import Diagnosis, diagnose

__all__ = ["Diagnosis", "diagnose"]
