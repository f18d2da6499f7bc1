"""Feature sources: how text and tabular data are counted, scored and encoded."""
