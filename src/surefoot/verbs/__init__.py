"""The calls that users make: check the arguments, run a method, and build the result."""
