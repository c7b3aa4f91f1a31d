"""Work on data that is not in memory: readers, stores and files, block by block."""
