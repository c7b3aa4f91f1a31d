"""From shapes and strides to a recipe and its blocks. Pure Python."""
