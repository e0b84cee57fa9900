"""Evaluates open-set identification methods on a labeled dataset."""
