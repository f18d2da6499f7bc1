"""Score formulas and p-values, as functions of contingency tables."""
