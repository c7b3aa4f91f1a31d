"""From a recipe to machine code."""
