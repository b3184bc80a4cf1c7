"""Reads a running cluster into typed views. Nothing here writes."""
