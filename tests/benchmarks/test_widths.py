from benchmarks import widths


def test_the_first_mixed_shapes_are_found():
    for true, corpus in widths.mixed_shapes("ordinary", 3):
        assert max(len(word.split("_")[0]) for word in corpus.vocabulary) == len(true) + 1
        assert widths.choose_width(corpus, len(true) + 1).width == true
