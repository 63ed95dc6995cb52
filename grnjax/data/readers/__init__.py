"""One reader for each layout that a table can have."""
