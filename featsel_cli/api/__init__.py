"""The public Python functions and classes, and their conversion of arguments and results."""
