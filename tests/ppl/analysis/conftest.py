from dataclasses import replace

import pandas as pd
import pytest


@pytest.fixture(scope="session")
def with_columns(small_fit):
    """The small fit, whose 80 documents are about sport and food in turn, with this metadata."""

    def make(**columns):
        corpus = small_fit.corpus
        metadata = pd.DataFrame(
            {name: pd.Series(values).set_axis(corpus.ids) for name, values in columns.items()}
        )
        return replace(small_fit, corpus=replace(corpus, metadata=metadata))

    return make
