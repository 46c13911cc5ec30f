from dataclasses import asdict

import typer
from typer.testing import CliRunner

from ihlda_ppl.cli.flags import with_flag_groups
from ihlda_ppl.corpus import read_corpus
from ihlda_ppl.read_options import ReadOptions


def test_the_flags_give_what_the_keywords_give(write):
    for name in "abc":
        folder = write(
            f"texts/{name}.txt", f"Applause, laughter and social security for {name}{name}s. " * 6
        ).parent
    table, read = write("m.csv", "id,year\na,1900\nb,1950\nc,2000\n"), []

    @with_flag_groups
    def command(reading: ReadOptions) -> None:
        read.append(read_corpus(folder, **asdict(reading)))

    (app := typer.Typer()).command()(command)
    flags = [
        "--metadata",
        str(table),
        "--split",
        "21",
        "--phrases",
        "--extra-stop-words",
        "applause,laughter",
    ]
    result = CliRunner().invoke(app, [*flags, "--select", "year > 1900", "--select", "source != 'c'"])
    assert result.exit_code == 0, result.output
    whole = read_corpus(
        folder, metadata=table, split=21, phrases=True, extra_stop_words=["applause", "laughter"]
    )
    assert read == [whole.select(["b"])]
    assert (read[0].ids, read[0].tokens(0)[:2]) == (("b#1", "b#2"), ["social_security", "bbs"])
    assert read[0].origin["selections"] == ["year > 1900", "_position in [2, 3]"]
