"""Test equipment: Pulumi, a Kubernetes control plane and a one-node cluster. Not part of the wheel."""
