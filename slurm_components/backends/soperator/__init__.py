"""Soperator 4.1."""
