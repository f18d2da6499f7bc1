"""Read inputs as batches of Arrow columns."""
