"""What `choose_width` returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from ihlda_ppl._util.text import strict_json

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class WidthChoice:
    """A width for each level, with the evidence for it.

    Attributes:
        width: One number for each level below the root, as `fit` takes it.
        stands_out: For each of those levels, whether the corpus singled out its width.
        table: A row for each `level` and `width` tried. `distinctness` is that of the two most alike groups,
            from 0 to 1; `drop` is the share of it that every greater width loses; `chosen` marks the width.
        notes: Sentences on where no width stood out, and on what is used there.
    """

    width: tuple[int, ...]
    stands_out: tuple[bool, ...]
    table: pd.DataFrame
    notes: tuple[str, ...]

    def __str__(self) -> str:
        lines = [f"Suggested width: {', '.join(map(str, self.width)) or 'none'}", *self.notes]
        if len(self.table):
            marks = self.table["chosen"].map({True: "*", False: " "})
            cells = self.table.assign(cell=self.table["distinctness"].map("{:.2f}".format) + marks)
            grid = cells.pivot(index="width", columns="level", values="cell").fillna("")
            grid = grid.rename(columns="level {}".format).reset_index()
            lines += ["", "How distinct the two most alike groups of documents are (* chosen):"]
            lines += [line.rstrip() for line in grid.to_string(index=False, col_space=8).splitlines()]
        return "\n".join(lines)

    __repr__ = __str__

    def to_dict(self) -> dict[str, Any]:
        """Plain values, for JSON."""
        table = [strict_json(row) for row in self.table.to_dict("records")]
        lists = {name: list(getattr(self, name)) for name in ("width", "stands_out", "notes")}
        return lists | {"table": table}

    def plot(self) -> Figure:
        """Distinctness against width, with a panel for each level. A width that stands out ends a plateau."""
        from matplotlib import pyplot

        levels = list(self.table.groupby("level"))
        size = (0.6 + 3.6 * max(len(levels), 1), 3.2)
        figure = pyplot.figure(figsize=size, layout="constrained")
        if not levels:
            figure.text(0.5, 0.5, self.notes[0], ha="center", va="center", wrap=True)
            return figure
        panels = figure.subplots(1, len(levels), sharey=True, squeeze=False)[0]
        for panel, (level, rows), width, stands_out in zip(
            panels, levels, self.width, self.stands_out, strict=False
        ):
            panel.plot(rows["width"], rows["distinctness"], marker="o", markersize=4, clip_on=False)
            panel.axvline(width, color="C1", linestyle="-" if stands_out else ":", zorder=0)
            verdict = f"{width} stands out" if stands_out else f"none stands out; {width} is used"
            panel.set(title=f"Level {level}: {verdict}", xlabel="width")
            panel.set_xticks(rows["width"][:: 1 + len(rows) // 16])
            panel.spines[["top", "right"]].set_visible(False)
        panels[0].set(ylabel="distinctness of the\ntwo most alike groups", ylim=(0, None))
        return figure
