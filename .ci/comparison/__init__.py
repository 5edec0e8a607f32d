"""Comparisons with real TVM: decisions, results and instructions."""
