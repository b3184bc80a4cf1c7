"""Who may reach a cluster's pods."""

from ipaddress import ip_network
from typing import Annotated

from slurm_components.model.base import Model
from slurm_components.model.values import CommaList, DnsLabel, matching, parsed_by

_WHAT = "a range of addresses such as 10.0.0.0/16"
Cidr = Annotated[str, matching(r".+/\d+", _WHAT), parsed_by(ip_network, _WHAT)]


class NetworkPolicy(Model):
    """Admits only what Slurm, its operator and logins need. Outgoing traffic stays free."""

    ssh_from: CommaList[Cidr] = []
    """Who may reach SSH on the login pods, also through a load balancer. Left out: whoever reaches their Service."""
    clients: CommaList[DnsLabel] = []
    """Namespaces whose pods may reach the REST API and slurmctld's metrics, such as that of Prometheus."""
    hosts: CommaList[Cidr] = []
    """The addresses of what runs Slurm outside the pod network: machines of `host_network` sets, external daemons."""
