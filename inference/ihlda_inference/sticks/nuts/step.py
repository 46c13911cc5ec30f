"""The NUTS stick step: carries the state to the NumPyro program and back."""

from functools import lru_cache
from typing import Any

import jax
import numpy as np

from ihlda_inference.jit.stream import draw_seed
from ihlda_inference.readout.convert import get_hyperparameters, set_hyperparameters, slots_level_by_level
from ihlda_inference.state.counts import Histograms, count_documents, count_tables
from ihlda_inference.state.hyperpriors import prior_quantiles
from ihlda_inference.state.nodes import forget_empty_nodes, refresh_tree, represent_whole_tree
from ihlda_inference.state.records import State
from ihlda_inference.state.storage import copy_tree
from ihlda_inference.sticks.fitted import NU_LEAVE, NU_TAKE, PSI_LEAVE, PSI_TAKE, fit_all_sticks
from ihlda_inference.sticks.nuts.mass import hyperparameter_curvatures, stick_variances
from ihlda_inference.sticks.nuts.program import Model, Program, Values
from ihlda_inference.sticks.nuts.tallies import collapsed_counts
from ihlda_inference.sticks.nuts.tuning import Tuning, adapt_step_size
from ihlda_models.collapsed import collapsed_model
from ihlda_models.spec import HYPERPARAMETERS, ModelSpec


@lru_cache(maxsize=16)
def _shared_program(model: Model, widths: tuple[int, ...], scaling: str, fixed: Any, priors: Any) -> Program:
    return Program(model, ModelSpec(len(widths) + 1, widths, scaling, fixed=dict(fixed), priors=dict(priors)))


class NutsStep:
    """Updates all sticks and hyperparameters of a truncated tree at once."""

    def __init__(self, spec: ModelSpec, model: Model | None = None, largest_step: float = 1.0) -> None:
        self.largest_step = largest_step
        self.spec, self.is_variant = spec, model is not None
        if model is None:  # so that fits of one specification compile once
            settings = tuple(spec.fixed.items()), tuple(spec.priors.items())
            self.program = _shared_program(collapsed_model, spec.tree.widths, spec.scaling, *settings)
        else:
            self.program = Program(model, spec)
        self.latent_sites = (
            self.program.latent_sites if self.is_variant else [*spec.learned, *self.program.stick_sites]
        )
        self.medians, self.prior_precisions = dict(spec.fixed), dict.fromkeys(HYPERPARAMETERS, 1.0)
        for name in spec.learned:
            values = prior_quantiles(spec, name)
            self.medians[name] = np.median(values)
            self.prior_precisions[name] = 1 / np.var(
                np.log(values / (1 - values) if name == "discount" else values)
            )

    def enter(self, state: State) -> Values:
        """Makes a starting state legal for a variant program. Returns the values of the added sites."""
        if not self.is_variant:
            return {}
        trace, current = self.program.first_trace, get_hyperparameters(state)
        for name in HYPERPARAMETERS:
            with jax.enable_x64(True):
                legal = name in self.latent_sites and np.all(trace[name]["fn"].support(current[name]))
            if not legal:
                set_hyperparameters(state, {name: np.asarray(trace[name]["value"])})
        represent_whole_tree(state)
        refresh_tree(state)
        known = {*HYPERPARAMETERS, *self.program.stick_sites}
        return {
            name: np.asarray(trace[name]["value"], float) for name in self.latent_sites if name not in known
        }

    def __call__(
        self, state: State, tuning: Tuning, extra: Values, warmup_left: int
    ) -> tuple[Tuning, Values, dict[str, float]]:
        if not self.latent_sites:
            return tuning, extra, {}
        if not self.is_variant:  # compiled code cannot draw from a variant's prior, so that tree stays whole
            forget_empty_nodes(state)
            represent_whole_tree(state)
        slots, documents, tables = slots_level_by_level(state), count_documents(state), count_tables(state)
        counts, padded = collapsed_counts(self.spec, state, slots, documents, tables, tuning.padded_bins)
        tuning = tuning._replace(padded_bins=padded)

        values = get_hyperparameters(state) | extra
        for name, (nodes, shape) in self.program.stick_sites.items():
            values[name] = state.nodes[_field(name)][slots[nodes]].reshape(shape)
        values = {name: values[name] for name in self.latent_sites}
        centred, variances = self._geometry(state, slots, documents, tables, tuning)
        step_size = min(tuning.step_size, self.largest_step)
        values, (acceptance, diverging, n_steps) = self.program.transition(
            values, centred, variances, counts, step_size, draw_seed(state.stream)
        )

        set_hyperparameters(state, values)
        for name, (nodes, _) in self.program.stick_sites.items():
            state.nodes[_field(name)][slots[nodes]] = values[name].ravel()
        refresh_tree(state)
        statistics = {
            "acceptance_rate": acceptance,
            "diverging": diverging,
            "n_steps": n_steps,
            "step_size": step_size,
        }
        if warmup_left > 0:
            reference = {name: value.tolist() for name, value in get_hyperparameters(state).items()}
            tuning = adapt_step_size(tuning, float(acceptance), last=warmup_left == 1)._replace(
                reference=reference
            )
        return tuning, {name: values[name] for name in extra}, statistics

    def _geometry(
        self, state: State, slots: np.ndarray, documents: Histograms, tables: Histograms, tuning: Tuning
    ) -> tuple[Values, Values]:
        """Which sticks some token passes, and so are sampled in their own coordinate; and every variance."""
        scratch = copy_tree(state)
        set_hyperparameters(scratch, tuning.reference or self.medians)
        pseudo_counts = fit_all_sticks(scratch, documents)[slots]
        curvatures: Values = dict(
            zip(
                ("a", "b", "discount", "theta"),
                hyperparameter_curvatures(scratch, documents, tables),
                strict=True,
            )
        )
        curvatures |= {"alpha": 0.0, "gamma": 0.0}
        centred, variances = {}, {}
        for name, (nodes, shape) in self.program.stick_sites.items():
            sides = [NU_TAKE, NU_LEAVE] if name == "nu_gumbel" else [PSI_TAKE, PSI_LEAVE]
            take, leave = pseudo_counts[nodes][:, sides].T
            centred[name], variances[name] = (
                (leave > 0).reshape(shape),
                stick_variances(take, leave).reshape(shape),
            )
            # Only a stick that some token reaches says anything of its concentration.
            curvatures["alpha" if name == "nu_gumbel" else "gamma"] += np.count_nonzero(take + leave)
        return centred, variances | {
            name: 1 / (self.prior_precisions[name] + curvatures[name]) for name in curvatures
        }


def _field(site: str) -> str:
    return "nu_gumbel" if site == "nu_gumbel" else "psi_gumbel"
