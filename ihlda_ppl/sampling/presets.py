"""Named sets of values for the hyperparameters. docs/steering.md says what each gains and costs."""

from collections.abc import Mapping
from dataclasses import replace

from ihlda_models.spec import ModelSpec, require_choice

PRESETS: Mapping[str, Mapping[str, float]] = {"readable": {"nu": 0.55, "a": 25.0}}
_RIVALS = {"nu": ("nu", "alpha")}
"""α is the default prior of ν̃, so a user who sets it has chosen against the preset's ν̃."""


def with_preset(spec: ModelSpec, preset: str | None) -> ModelSpec:
    """Fixes what the preset names, unless the user has fixed it or given it a prior."""
    if preset is None:
        return spec
    require_choice("preset", preset, list(PRESETS))
    given = {*spec.fixed, *spec.priors}
    values = {
        name: value for name, value in PRESETS[preset].items() if given.isdisjoint(_RIVALS.get(name, [name]))
    }
    return replace(spec, fixed=values | dict(spec.fixed))
