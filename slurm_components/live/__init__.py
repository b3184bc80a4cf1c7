"""Reads a running cluster."""
