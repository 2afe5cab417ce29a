"""Draw episodes from a model, in compiled code."""
