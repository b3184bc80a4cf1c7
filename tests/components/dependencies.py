"""Programs whose resources wait for each other. Each runs under mocks, and on the engine."""

HEAD = """
def make(name='hpc', opts=None, **fields):
    args = slurm.ClusterArgs(**{'operator_version': '1.2.1', 'namespace': NAMESPACE, 'wait': 'none',
        'wait_timeout': 40} | fields)
    return slurm.Cluster(name, args, opts)
def after(*resources):
    return pulumi.ResourceOptions(depends_on=list(resources))
def config_map(name, opts=None, data=None):
    metadata = {'name': name, 'namespace': hpc.namespace}
    body = {'apiVersion': 'v1', 'kind': 'ConfigMap', 'metadata': metadata, 'data': data}
    opts = pulumi.ResourceOptions.merge(opts, pulumi.ResourceOptions(version='4.25.0'))
    return pulumi.CustomResource('kubernetes:core/v1:ConfigMap', name, body, opts)
def node_set(name, opts=None, mounting=None, **fields):
    mounts = {'tools': slurm.Mount(path='/opt/tools', config_map=mounting.metadata['name'])} if mounting else {}
    return slurm.NodeSet(name, slurm.NodeSetArgs(mounts=mounts, **fields), opts, cluster=hpc)
HOOK = {'start_hooks': '#!/bin/sh\\ntrue'}
hpc = make()
"""

# Each with two resources, of which the first must come to depend on the second.
WORKING = {
    "a second cluster in the first one's namespace": (
        "make('second', namespace=hpc.namespace)",
        ("second/controller", "hpc/namespace"),
    ),
    "a second cluster in a namespace named after the first one's": (
        "make('second', namespace=hpc.namespace.apply(lambda name: f'{name}-2'))",
        ("second/controller", "hpc/namespace"),
    ),
    "a second cluster after the first": (
        "node_set('a'); make('second', after(hpc))",
        ("second/controller", "hpc/a"),
    ),
    "start hooks and depends_on": (
        "node_set('b', after(node_set('a', **HOOK)), **HOOK)",
        ("hpc/b", "hpc/a"),
    ),
    "a resource between two members": (
        "node_set('b', mounting=config_map('tools', after(node_set('a'))), **HOOK)",
        ("hpc/b", "hpc/a"),
    ),
    "a member after a resource after a member": (
        "node_set('b', after(config_map('tools', after(node_set('a')))), **HOOK)",
        ("hpc/b/start-hooks", "hpc/a"),
    ),
}

# Each with the resources that the error must name.
CIRCLES = {
    "the second of two clusters has the circle": (
        "hpc = make('second'); node_set('a', mounting=config_map('tools', after(hpc)))",
        ["ConfigMap 'tools'", "Cluster 'second'"],
    ),
    "a member's image comes from an invoke that waits for the cluster": (
        "node_set('a', image=pulumi.runtime.invoke_output('kubernetes:yaml:decode', {'text': hpc.first_job})['image'])",
        ["Cluster 'hpc'"],
    ),
    "a member mounts what waits for the cluster": (
        "node_set('a', mounting=config_map('tools', after(hpc)))",
        ["ConfigMap 'tools'", "Cluster 'hpc'"],
    ),
    "a member mounts what waits for what waits for the cluster": (
        "node_set('a', mounting=config_map('outer', after(config_map('inner', after(hpc)))))",
        ["ConfigMap 'outer'", "ConfigMap 'inner'", "Cluster 'hpc'"],
    ),
    "a member mounts what holds an output of the cluster": (
        "node_set('a', mounting=config_map('tools', data=hpc.endpoints))",
        ["ConfigMap 'tools'", "Cluster 'hpc'"],
    ),
}


def program(text, namespace):
    return f"NAMESPACE = {namespace!r}\n{HEAD}{text}\n"


def all_dependencies(pairs, name):
    """Each pair is a resource's name, and the URN of one that it depends on. Several may have one name."""
    direct, found = {}, [name]
    for each, urn in pairs:
        direct.setdefault(each, set()).add(urn.rpartition("::")[2])
    for each in found:
        found += [other for other in direct.get(each, ()) if other not in found]
    return found[1:]
