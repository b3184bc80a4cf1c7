"""How a report names the settings of a worker."""

SETTING_NAMES = (
    (r"slurmd\.image", "image"),
    (r"slurmd\.resources\.limits\.cpu", "cpus"),
    (r"slurmd\.resources\.limits\.(memory|.*/.*)", r"\1"),
    (r"slurmd\.volumeMounts\.(.*)", r"mounts.\1"),
    (r"template\.spec\.nodeSelector\.(.*)", r"node_selector.\1"),
    (r"extraConf\.(.*)", r"\1"),
    (r"template\.(?:spec|metadata)\.(.*)", r"\1"),
)
