"""Measurements of forerun. Run them from the repository's root: python -m benchmarks [section ...]"""
