"""The saved file formats: rankings, count files and models."""
