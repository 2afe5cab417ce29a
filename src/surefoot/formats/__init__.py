"""Models, policies and results, to and from files, functions and other libraries."""
