"""Effects as files: the table, and a figure with its numbers for each column."""

import re
from collections.abc import Sequence
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from ihlda_models.spec import require_choice
from ihlda_ppl._util.staging import staged
from ihlda_ppl.views.effects import Effects
from ihlda_ppl.views.export import write_csv
from ihlda_ppl.views.fonts import one_glyph_warning


def write_effects(
    effects: Effects,
    folder: Path,
    columns: Sequence[str] | None,
    by: str | None,
    topics: Sequence[str] | None,
    formats: Sequence[str],
    force: bool,
) -> list[Path]:
    """Writes all the files or none. Without `columns`, each of the formula's but `by` is plotted."""
    for name in formats:
        require_choice("a format", name, ("png", "pdf", "svg"))
    tables, figures = {"effects.csv": effects.table}, dict[str, Figure]()
    for column in dict.fromkeys(columns or [name for name in effects.design.data if name != by]):
        stem = "by-" + re.sub(r"\W", "_", column)[:50]
        while f"{stem}.csv".lower() in map(str.lower, tables):
            stem += "_"
        figure = effects.plot(column, by, topics, figure=Figure())
        tables[f"{stem}.csv"] = (
            effects.contrasts(column, by)
            if column in effects.design.categories
            else effects.predict(column, by)
        )
        figures |= {f"{stem}.{name}": figure for name in formats}
    with staged(folder, names := [*tables, *figures], force) as scratch:
        for name, table in tables.items():
            write_csv(table.set_index("topic"), scratch / name)
        with rc_context({"pdf.fonttype": 42}), one_glyph_warning():
            for name, figure in figures.items():
                figure.savefig(scratch / name, dpi=200)
    return [folder / name for name in names]
