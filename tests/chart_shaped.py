"""A cluster as the `slurm` chart 1.2 leaves it, and what a portal then adds."""

import base64

HELM = {"app.kubernetes.io/managed-by": "Helm", "helm.sh/chart": "slurm-1.2.1"}
ALPINE = {"image": "docker.io/library/alpine:latest", "imagePullPolicy": "IfNotPresent"}
PORTAL_LINE = 'partitionname=portal Nodes=portal,cpu MaxTime="2:00:00"'


def daemon(name):
    return {"image": f"ghcr.io/slinkyproject/{name}:26.05-ubuntu26.04", "imagePullPolicy": "IfNotPresent"}


def slinky(kind, name, **spec):
    metadata = {"name": name, "labels": HELM}
    return {"apiVersion": "slinky.slurm.net/v1beta1", "kind": kind, "metadata": metadata, "spec": spec}


def node_set(name, object_name, **more):
    template = {"spec": {"hostname": f"{name}-", "nodeSelector": {"kubernetes.io/os": "linux"}}}
    fields = {"replicas": 1, "slurmd": daemon("slurmd"), "logfile": ALPINE, "template": template}
    fields |= {"controllerRef": {"name": "hpc"}, "oversubscribeNode": True, "partition": {"enabled": False}}
    return slinky("NodeSet", object_name, **fields | more)


def secret(name, key):
    data = {key: base64.b64encode(f"made by helm for {name}, ".encode() * 20).decode()}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "immutable": True, "data": data}


def release():
    controller = slinky(
        "Controller",
        "hpc",
        slurmKeyRef={"name": "hpc-auth-slurm", "key": "slurm.key"},
        jwtKeyRef={"name": "hpc-auth-jwt", "key": "jwt.key"},
        slurmctld=daemon("slurmctld"),
        reconfigure=daemon("slurmctld"),
        logfile=ALPINE,
        configFileRefs=[{"name": "hpc-config-extra"}],
        extraConf="MinJobAge=900\nPartitionName=all Nodes=ALL Default=YES MaxTime=UNLIMITED\n",
        persistence={"enabled": True, "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "4Gi"}}},
    )
    files = {"cgroup.conf": "CgroupPlugin=autodetect\nIgnoreSystemd=yes\n"}
    return [
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "hpc-config-extra"}, "data": files},
        secret("hpc-auth-slurm", "slurm.key"),
        secret("hpc-auth-jwt", "jwt.key"),
        controller,
        slinky("RestApi", "hpc", controllerRef={"name": "hpc"}, replicas=1, slurmrestd=daemon("slurmrestd")),
        node_set("cpu", "hpc-worker-cpu", partition={"enabled": True, "config": "MaxTime=60"}),
    ]
