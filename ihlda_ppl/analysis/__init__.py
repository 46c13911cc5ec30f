"""How topics vary with the documents' metadata."""
