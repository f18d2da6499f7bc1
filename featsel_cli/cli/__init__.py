"""The command line: the only code that imports Click and rich."""
