"""Resource hooks: the writes that must happen just before or after Pulumi writes one object.

The engine runs one only if it really makes that change: not in a preview, a refresh or a destroy, and not for what
`--target` leaves out.
"""
