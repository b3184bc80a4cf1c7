"""Enters a running cluster in a new accounting database, under the id that it already has.

`sacctmgr add cluster` would invent another id, of which slurmctld dies. Only a slurmctld can name the id, and the
real one cannot be given accounting before the QOS that its partitions name exist. So a second one does it.
"""

from collections.abc import Iterator

from slurm_components.backends.common.conditions import Condition, Progress
from slurm_components.backends.common.configless import conventions
from slurm_components.backends.common.configless.accounting import client_settings
from slurm_components.backends.common.objects import Stage
from slurm_components.slurmconf import syntax

# It runs beside the real slurmctld, with a port, a state and a process id file of its own, and no socket for commands.
_REGISTER = """\
conf=$1 state=$2 cluster=$3
[ -e "$state/clustername" ] || exit 0
own=$(mktemp -d /run/register.XXXXXX) && cd "$own" && cp "$state/clustername" . && ln -s /etc/slurm/slurm.key . || exit
trap 'kill -KILL $! 2>/dev/null; rm -rf "$own"' EXIT
printf '%sStateSaveLocation=%s\\nSlurmctldPidFile=%s/pid\\n' "$conf" "$own" "$own" >slurm.conf
export SLURM_CONF=$own/slurm.conf
is_entered() {
    found=$(timeout 10 sacctmgr --noheader --parsable2 show cluster "$cluster" format=cluster) || exit
    [ "$found" ]
}
is_entered && exit 0
slurmctld -D -i >log 2>&1 &
for attempt in $(seq 50); do sleep 0.2 && is_entered && exit 0; done
tail -n 3 log && exit 1
"""
_APART = {"AuthInfo": "disable_sack", "SlurmctldHost": "localhost", "SlurmctldPort": "6827"}


def conditions(progress: Progress) -> Iterator[Condition]:
    site, snapshot = progress.site, progress.snapshot
    pods = snapshot.pods_of("slurmctld").get(site.names.controller, [])
    may_have_state = snapshot.live.versions.get("slurmctld") and (
        not all(pod.never_started for pod in pods) if pods else "Pod" in snapshot.skipped or site.cluster.wait != "none"
    )
    if progress.stage != Stage.SLURMDBD or not (site.qos or site.accounts) or not may_have_state:
        return
    if site.cluster.controller.external:
        return

    def pending() -> None:
        if progress.kube.get("Job", site.names.of("records")):  # it comes after this, so the cluster is entered
            return
        conf = syntax.text(syntax.each_on_a_line(client_settings(site) | _APART))
        cluster = site.names.cluster_name.lower()
        progress.slurm.run("sh", "-c", _REGISTER, "register", conf, conventions.state_directory(site), cluster)

    # Whatever `wait` says, since the records that follow would otherwise stop slurmctld.
    yield Condition("the cluster to be entered in slurmdbd", pending, wait="none")
