"""One module for each runtime that is timed. All but `embercl` are imported by workers only."""
