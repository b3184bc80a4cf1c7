"""What the back ends on Slinky's images share: Slinky itself, and plain Kubernetes. Their workers are configless."""
