"""What every layer uses: text that is fit to print, safe writing, and the version."""

__version__ = "0.1.0"
