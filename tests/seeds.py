"""Tests that have no false-alarm rate to state must hold for ten seeds: `IHLDA_TEST_SEEDS=10 pytest …`."""

import os

import pytest

each_seed = pytest.mark.parametrize("seed", range(int(os.environ.get("IHLDA_TEST_SEEDS", "1"))))
