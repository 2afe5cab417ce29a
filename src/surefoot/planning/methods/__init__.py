"""The planning methods, one to a file. Each proposes values; none has to prove anything."""
