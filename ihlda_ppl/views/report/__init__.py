"""One offline HTML file about a fit."""

from ihlda_ppl.views.report.page import write_report

__all__ = ["write_report"]
