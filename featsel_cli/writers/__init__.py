"""Writers of rankings, models, predictions, evaluation results and filtered datasets."""
