"""A site's own files become a cluster on which its users' scripts keep working."""

import pytest
import yaml

from slurm_components.cli import main
from tests.cluster.slurm import SHARED
from tests.support import CLUSTER, eventually

pytestmark = pytest.mark.long

SLURM_CONF = """\
ClusterName=hpc
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
AccountingStorageType=accounting_storage/slurmdbd
NodeName=DEFAULT Sockets=1 CoresPerSocket=1 RealMemory=500
NodeName=cn[07-08,11] Features=ib
PartitionName=DEFAULT MaxTime=60
PartitionName=batch Nodes=cn[07-08,11] Default=YES
PartitionName=debug Nodes=cn[08,11] MaxTime=5
"""
DUMP = """\
QOS - 'normal':Description='Normal QOS default'
QOS - 'short':Description='short':Flags='DenyOnLimit,NoDecay':MaxJobsPA=9:MaxJobsPU=2:MaxTRESPerUser=cpu=8:\
MaxWallDurationPerJob=30:PreemptExemptTime=90:Priority=100:UsageFactor=0.500000
Cluster - 'hpc':Fairshare=1:QOS='normal'
Parent - 'root'
Account - 'science':Description='all of it':Organization='campus':Fairshare=60:GrpTRES=cpu=300
Parent - 'science'
Account - 'vision':Description='vision':Organization='campus':DefaultQOS='short':MaxJobs=20:QOS='normal,short'
User - 'ada':DefaultAccount='vision':AdminLevel='Operator':Fairshare=1:MaxSubmitJobs=50
Parent - 'vision'
User - 'ada':DefaultAccount='vision':AdminLevel='Operator':Fairshare=5:MaxSubmitJobs=50
User - 'nobody':DefaultAccount='vision':Fairshare=1
"""
WORKERS = [f"hpc-worker-cn-{ordinal}" for ordinal in range(3)]


def imported(folder, dump):
    folder.mkdir()
    (folder / "slurm.conf").write_text(SLURM_CONF)
    (folder / "dump").write_text(dump)
    assert (
        main(["import-slurm-conf", str(folder), f"--sacctmgr-dump={folder / 'dump'}", f"--out={folder / 'out'}"]) == 0
    )
    return yaml.safe_load((folder / "out" / "cluster.yaml").read_text())


@pytest.fixture(scope="module")
def content(tmp_path_factory):
    content = imported(tmp_path_factory.mktemp("site") / "files", DUMP)
    for key in ("operator", "slurm_version"):  # the tests choose the back end
        del content["cluster"][key]
    content["cluster"] |= CLUSTER
    content["node_sets"]["cn"] |= SHARED
    return content


@pytest.fixture
def site(shared_project, content):
    shared_project.submit_host = WORKERS[0]
    return shared_project.settle(content)


def nodes_of(site, partition):
    return site.admin("sinfo", "--noheader", f"--partition={partition}", "--format=%N")


def test_nodes_partitions_and_accounts_are_as_they_were(site, content, tmp_path):
    assert site.sinfo("%N %R %l") == [
        *("cn07 batch 1:00:00", "cn08 batch 1:00:00", "cn08 debug 5:00", "cn11 batch 1:00:00", "cn11 debug 5:00")
    ]
    finds_peers = "for node in $(scontrol show hostnames); do getent hosts $node >/dev/null && echo $node; done"
    assert (
        site.srun("--partition=debug", "--nodes=2", "--constraint=ib", "sh", "-c", finds_peers).split().count("cn11")
        == 2
    )
    dump = site.admin("sh", "-c", "cd /run && sacctmgr --quiet dump hpc file=dump >/dev/null 2>&1 && cat dump")
    again = imported(tmp_path / "again", dump)
    assert [again[key] for key in ("qos", "accounts", "users")] == [
        content[key] for key in ("qos", "accounts", "users")
    ]


def test_a_part_keeps_its_queue_while_it_changes_its_worker_is_replaced_and_slurmctld_restarts(site):
    release, before = site.hold("ib", "--partition=debug", "--nodelist=cn08"), site.pods()
    queued = site.sbatch("true", "--partition=debug", "--nodes=2")
    site.content["partitions"]["debug"]["nodes"] = "cn[07-08]"
    site.change()
    assert (nodes_of(site, "debug"), site.pods()) == ("cn[07-08]", before)
    site.kubectl("delete", "pod", WORKERS[0], "hpc-controller-0")
    eventually(
        lambda: site.sinfo("%N %R %T").count("cn07 debug idle") or site.sinfo("%N %R %T").count("cn07 debug planned")
    )
    release()
    site.await_state(queued, "COMPLETED")


def test_a_name_does_not_go_to_another_worker_while_its_own_runs(site):
    release = site.hold("ib", "--nodelist=cn08")
    site.content["node_sets"]["cn"]["node_names"] = "cn[08,07,11]"
    assert "[node-name-in-use]" in site.change(fails=True)
    release()


def test_a_worker_on_the_machines_network_has_its_name_too(site):
    site.content["node_sets"]["cn"]["replicas"] = 0  # the sandbox has one machine
    site.change()
    site.content["node_sets"]["rdma"] = {"node_names": "ib01", "host_network": True}
    site.content["partitions"]["batch"]["node_sets"] = ["rdma"]
    site.change()
    site.submit_host = "hpc-worker-rdma-0"
    assert site.srun("printenv", "SLURMD_NODENAME") == "ib01"
