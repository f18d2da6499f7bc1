"""Naive reference implementations, written from the definitions alone.

This package imports nothing from the product, and favors clarity over speed.
"""
