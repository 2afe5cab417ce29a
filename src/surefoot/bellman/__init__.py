"""The Bellman backup: operators that value one row, and the sweeps that apply them."""
