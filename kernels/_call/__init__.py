"""From a described call to the engine: checks, allocation, and the cache of prepared calls."""
