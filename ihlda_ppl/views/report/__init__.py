"""One offline HTML file about a fit."""
