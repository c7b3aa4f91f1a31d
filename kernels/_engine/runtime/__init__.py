"""Run compiled movers on real memory, on one thread or several."""
