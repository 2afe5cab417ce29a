"""Show findings: as text, JSON, plots and one HTML page."""
