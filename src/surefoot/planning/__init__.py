"""Solvers for known models, and the bounds that certify what they find."""
