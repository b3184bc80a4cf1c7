"""promtool runs the alerts. tests/cluster/test_operations.py checks that slurmctld serves their metrics."""

import json

import pytest

from sandbox import toolchain
from sandbox.cache import run
from tests.support import rendered, required, stack

OWN, JOB = 'namespace="slurm",pod="hpc-controller-0"', 'namespace="slurm",cronjob="hpc-backup"'
HEALTHY = {
    f"slurm_nodes{{{OWN}}}": 4,
    f"slurm_nodes_invalid_reg{{{OWN}}}": 0,
    f"slurm_nodes_drained{{{OWN}}}": 0,
    f'slurm_partition_jobs_pending{{{OWN},partition="batch"}}': 2,
    f'slurm_partition_jobs_hold{{{OWN},partition="batch"}}': 2,
    f'slurm_partition_jobs_running{{{OWN},partition="batch"}}': 0,
    f"kube_cronjob_status_last_schedule_time{{{JOB}}}": 100,
    f"kube_cronjob_status_last_successful_time{{{JOB}}}": 130,
}


@pytest.mark.parametrize(
    ("changes", "alert"),
    [
        ({}, None),
        ({"slurm_nodes": None}, "SlurmControllerDown"),
        ({"slurm_nodes_invalid_reg": 1}, "SlurmNodesInvalid"),
        ({"slurm_nodes_drained": 1}, "SlurmNodesDrained"),
        ({"slurm_partition_jobs_hold": 1}, "SlurmQueueStuck"),
        ({"slurm_partition_jobs_hold": 1, "slurm_partition_jobs_running": 1}, None),
        ({"kube_cronjob_status_last_successful_time": 30}, "SlurmBackupFailed"),
        ({"kube_cronjob_status_last_successful_time": None}, "SlurmBackupFailed"),
    ],
)
def test_an_alert_fires_alone_and_only_after_a_while(tmp_path, changes, alert):
    objects = rendered(tmp_path, stack({"metrics": {"alerts": True}, "backup": True}))
    (tmp_path / "rules.json").write_text(json.dumps(objects["PrometheusRule", "hpc-alerts"]["spec"]))
    values = {series: changes.get(series.partition("{")[0], value) for series, value in HEALTHY.items()}
    firing, expected = (
        'count by (alertname) (ALERTS{alertstate="firing"})',
        [{"labels": f'{{alertname="{alert}"}}', "value": 1}],
    )
    test = {
        "interval": "1m",
        "input_series": [
            {"series": series, "values": f"{value}+0x70"} for series, value in values.items() if value is not None
        ],
        "promql_expr_test": [
            {"expr": firing, "eval_time": "2m", "exp_samples": []},
            {"expr": firing, "eval_time": "65m", "exp_samples": expected if alert else []},
        ],
    }
    (tmp_path / "test.json").write_text(json.dumps({"rule_files": ["rules.json"], "tests": [test]}))
    assert "SUCCESS" in run(required(toolchain.prometheus) / "promtool", "test", "rules", tmp_path / "test.json")
