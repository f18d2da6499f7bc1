"""Mixed input: the terms of the text and the other columns, as one set of features.

Each class holds a text part and a tabular part, and delegates to them. The terms have the first
feature indices, and the columns the rest.
"""
