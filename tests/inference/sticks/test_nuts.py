import ihlda_ppl as ih


def test_nuts_seldom_diverges_on_a_small_corpus(monkeypatch):
    truth = {"alpha": 2, "gamma": 2, "a": 3, "b": 1, "discount": 0.3, "theta": 10}
    words = ih.simulate(30, 50, 50, width=2, fixed=truth, seed=0).corpus

    def diverging():
        return ih.fit(words, width=2, chains=2, progress=False).trace.sample_stats["diverging"].mean()

    assert diverging() < 0.01
    monkeypatch.setattr("ihlda_inference.sticks.nuts.CAUTION", 1.0)
    assert diverging() > 0.01
