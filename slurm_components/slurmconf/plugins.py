"""The plugins that come with Slurm 26.05, by the key that chooses them."""

from typing import NamedTuple


class Family(NamedTuple):
    prefix: str
    names: str
    needs_prefix: bool = False
    """Whether `filetxt` is refused for `jobcomp/filetxt`."""


FAMILIES = {
    "AcctGatherEnergyType": Family("acct_gather_energy", "gpu ibmaem ipmi pm_counters rapl xcc"),
    "AcctGatherFilesystemType": Family("acct_gather_filesystem", "lustre"),
    "AcctGatherInterconnectType": Family("acct_gather_interconnect", "ofed sysfs"),
    "AcctGatherProfileType": Family("acct_gather_profile", "hdf5 influxdb"),
    "BurstBufferType": Family("burst_buffer", "datawarp lua"),
    "CertgenType": Family("certgen", "script"),
    "CertmgrType": Family("certmgr", "script"),
    "CliFilterPlugins": Family("cli_filter", "lua syslog user_defaults"),
    "HashPlugin": Family("hash", "k12 sha3"),
    "HttpParserType": Family("http_parser", "libhttp_parser llhttp_parser"),
    "JobCompType": Family("jobcomp", "elasticsearch filetxt kafka lua mysql script", needs_prefix=True),
    "JobContainerType": Family("namespace", "linux tmpfs"),
    "JobSubmitPlugins": Family(
        "job_submit", "all_partitions defaults logging lua partition pbs require_timelimit throttle"
    ),
    "MCSPlugin": Family("mcs", "account group label user", needs_prefix=True),
    "MpiDefault": Family("mpi", "cray_shasta openmpi pmi2 pmix pmix_v2 pmix_v3 pmix_v4 pmix_v5 pmix_v6"),
    "NamespaceType": Family("namespace", "linux tmpfs"),
    "NodeFeaturesPlugins": Family("node_features", "helpers"),
    "PrEpPlugins": Family("prep", "script"),
    "PrioritySiteFactorPlugin": Family("site_factor", "example"),
    "SwitchType": Family("switch", "hpe_slingshot nvidia_imex", needs_prefix=True),
    "TLSType": Family("tls", "s2n"),
    "TopologyPlugin": Family("topology", "block default flat ring torus3d tree"),
    "UrlParserType": Family("url_parser", "internal"),
}

SINCE_26_05 = ("http_parser/llhttp_parser", "topology/ring", "topology/torus3d", "url_parser/internal")

FILES = {
    **dict.fromkeys(("acct_gather_profile/hdf5", "acct_gather_profile/influxdb"), ("acct_gather.conf",)),
    "burst_buffer/lua": ("burst_buffer.lua",),
    "cli_filter/lua": ("cli_filter.lua",),
    "job_submit/lua": ("job_submit.lua",),
    "jobcomp/lua": ("jobcomp.lua",),
    "namespace/linux": ("namespace.yaml",),
    "namespace/tmpfs": ("job_container.conf",),
    "node_features/helpers": ("helpers.conf",),
    **dict.fromkeys(("topology/block", "topology/tree"), ("topology.conf", "topology.yaml")),
}
"""A plugin does not load without one of these beside slurm.conf."""
