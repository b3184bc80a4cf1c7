"""The Pulumi layer."""
