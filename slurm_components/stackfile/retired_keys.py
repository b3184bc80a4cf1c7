"""Keys of the cluster that stack files of earlier releases may have. They are read, and have no effect."""

RETIRED_KEYS = {"guard_destroy": "every destroy now stops at a cluster that has jobs"}
