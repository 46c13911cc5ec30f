"""TraCo (Wu and others, 2024), as the topmost package has it, with a root above its layers."""

import importlib
import importlib.util
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count
from types import ModuleType

import numpy as np
from scipy import sparse

from benchmarks.rivals.interface import INTERVAL, State, Topics
from ihlda_ppl import Corpus, InputError

BATCH = 200
SINKHORN = 50
"""The most iterations for the links between layers. The default of 1,000 takes most of the time."""
UNSEEN = 0.01
"""Added to each word's count, so that a word with no training token keeps its shares."""


def topmost_module(name: str) -> ModuleType:
    """One module of topmost. Its packages' `__init__` files, which import a dozen libraries, are not run."""
    parts = ["topmost", *name.split(".")]
    for package in (".".join(parts[:end]) for end in range(1, len(parts))):
        if package not in sys.modules:
            if (spec := importlib.util.find_spec(package)) is None:
                raise InputError('TraCo needs topmost: pip install ".[rivals]", or leave it out of --models')
            sys.modules[package] = importlib.util.module_from_spec(spec)
    return importlib.import_module(".".join(parts))


def states(train: Corpus, seed: int, width: int, rate: float = 0.002) -> Iterator[State]:
    """The layers have as many topics as the levels of a full tree of this width."""
    model_class = topmost_module("models.hierarchical.TraCo.TraCo").TraCo
    import torch

    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # the sharp softmax makes many, and they are slow
    torch.manual_seed(seed)
    counts = train.counts().astype(np.float32)
    model = model_class(counts.shape[1], [width, width**2], sinkhorn_max_iter=SINKHORN)
    optimiser = torch.optim.Adam(model.parameters(), rate, fused=True)
    rng = np.random.default_rng(seed)

    @torch.no_grad()
    def perplexity(thetas: Sequence[torch.Tensor], other: sparse.csr_array) -> float:
        """By TraCo's own decoder, whose loss is a mean over the documents and the layers."""
        loss = model.CDDecoder(torch.from_numpy(other.astype(np.float32).toarray()), thetas, model.get_beta())
        return float(np.exp(float(loss) * len(train) / other.sum()))

    try:
        for epoch in count(1):
            # The batches are of nearly equal size, because batch normalisation fails on a single document.
            for rows in np.array_split(rng.permutation(len(train)), -(-len(train) // BATCH)):
                optimiser.zero_grad()
                model.train()(torch.from_numpy(counts[rows].toarray()))["loss"].backward()
                optimiser.step()
            if epoch % INTERVAL == 0:
                with torch.no_grad():
                    thetas = model.eval().get_theta(torch.from_numpy(counts.toarray()))
                    shares = [beta.double().numpy() for beta in model.get_beta()]
                    links = [phi.numpy() for phi in model.get_phi_list()]
                topics = as_topics(shares, links, torch.hstack(thetas).numpy(), counts.sum(axis=0))
                yield State(epoch, topics, partial(perplexity, thetas))
    finally:
        torch.set_flush_denormal(False)


def as_topics(
    shares: Sequence[np.ndarray], links: Sequence[np.ndarray], theta: np.ndarray, frequencies: np.ndarray
) -> Topics:
    """A layer's `shares` are p(topic | word). Times the words' frequencies, they give p(word | topic).

    A topic's parent is the one to which it has the strongest link. The root has the corpus's frequencies
    and no weight, and the layers weigh the same.
    """
    parents, first = [-1] + [0] * len(shares[0]), 1
    for link in links:
        parents += list(first + link.argmax(axis=0))
        first += len(link)
    joint = np.vstack([np.ones(len(frequencies)), *shares]) * (frequencies + UNSEEN)
    mass = joint.sum(axis=1)
    tokens = np.append(0, mass[1:] / len(shares))
    doc_topic = np.column_stack([np.zeros(len(theta)), theta / len(shares)])
    return Topics(np.array(parents), tokens, joint / mass[:, None], doc_topic)
