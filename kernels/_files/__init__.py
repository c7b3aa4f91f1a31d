"""Requests that are worked block by block: on readers, stores and `.npy` files."""
