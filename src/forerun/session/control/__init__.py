"""Drives one run: its source, its link to the worker, its time limits and its suspension."""
