"""Two nodes exchange their own tokens and keep their children: a parent and a child may change places."""

from ihlda_inference.moves.pairs import TOPIC, choose_pair
from ihlda_inference.moves.proposal import Change, Proposal, propose_change, refused
from ihlda_inference.moves.reassignment import switch_topics, tokens_of
from ihlda_inference.state.counts import Histograms
from ihlda_inference.state.records import State


def propose_topic_exchange(state: State, counts: Histograms) -> Proposal:
    source, destination, _ = pair = choose_pair(state, TOPIC)
    if source == destination:
        return refused(counts)

    def exchange() -> Change:
        return Change(
            switch_topics(state, tokens_of(state, source, destination), source, destination), 0.0, source
        )

    return propose_change(state, counts, TOPIC, pair, exchange)
