"""What touches a live cluster: reading it, waiting for it, and noting what the stack owns."""
