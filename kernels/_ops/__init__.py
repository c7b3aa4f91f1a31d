"""The public functions. Each only describes its move, and `perform` does the rest."""
