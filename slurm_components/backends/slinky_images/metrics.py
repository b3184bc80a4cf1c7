"""The alerts on slurmctld's metrics. They expect the labels `namespace` and `pod`, as a ServiceMonitor gives them."""

from collections.abc import Iterator

from slurm_components.backends.shared.objects import Object, Stage, manifest
from slurm_components.kube.manifests import compact
from slurm_components.model.daemons import Alerts
from slurm_components.model.inputs import derive
from slurm_components.model.plain_data import Json
from slurm_components.model.stack import Stack
from slurm_components.model.values import seconds_in


def _of_controller(stack: Stack, namespace: str) -> str:
    return f'namespace="{namespace}",pod=~"{"|".join(stack.names.controller_pods)}"'


def _waiting(labels: str) -> str:
    return f"(slurm_partition_jobs_pending{{{labels}}} - slurm_partition_jobs_hold{{{labels}}})"


def _rules(stack: Stack, given: Alerts, namespace: str) -> list[Json]:
    own, job = _of_controller(stack, namespace), f'namespace="{namespace}",cronjob="{stack.names.of("backup")}"'
    started, ended = (f"kube_cronjob_status_last_{what}_time{{{job}}}" for what in ("schedule", "successful"))
    # Each has an expression, how long that must hold, a severity and a summary.
    table = {
        "SlurmControllerDown": (f"absent(slurm_nodes{{{own}}})", "5m", "critical", "slurmctld does not answer"),
        "SlurmNodesInvalid": (
            f"slurm_nodes_invalid_reg{{{own}}} > 0",
            "10m",
            "warning",
            "Slurm refuses {{ $value }} nodes",
        ),
        "SlurmNodesDrained": (f"slurm_nodes_drained{{{own}}} > 0", "30m", "warning", "{{ $value }} nodes are drained"),
        "SlurmQueueStuck": (
            f"{_waiting(own)} > 0 and slurm_partition_jobs_running{{{own}}} == 0",
            given.queue_stuck_after,
            "warning",
            "Jobs wait in partition {{ $labels.partition }}, and none runs",
        ),
    }
    if stack.cluster.backup:
        table["SlurmBackupFailed"] = (
            f"{started} unless {ended} >= {started}",
            "1h",
            "warning",
            "The last backup failed",
        )
    advice = f"Run: slurm-components status --namespace {namespace} --context <your context>"
    return [
        {
            "alert": name,
            "expr": expression,
            "for": f"{seconds_in(duration)}s",
            "labels": {"severity": severity, "slurm_cluster": stack.name},
            "annotations": {"summary": summary, "description": advice},
        }
        for name, (expression, duration, severity, summary) in table.items()
    ]


def objects(stack: Stack) -> Iterator[Object]:
    if stack.cluster.metrics and (given := stack.cluster.metrics.alerts):
        rules = derive(lambda namespace: _rules(stack, given, namespace), stack.cluster.namespace)
        spec = {"groups": [{"name": stack.names.of("slurm"), "rules": rules}]}
        body = manifest(stack, "monitoring.coreos.com/v1", "PrometheusRule", stack.names.of("alerts"), spec=spec)
        body["metadata"] |= compact({"labels": given.labels})
        yield Object("alerts", body, Stage.FINAL)
