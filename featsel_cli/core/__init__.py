"""Utilities that every other package uses: arrays, Arrow, threads, signals and limits."""
