"""The data that every other layer shares: models, labels, policies and certificates."""
