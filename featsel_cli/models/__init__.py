"""The linear classifier: training, prediction and metrics."""
