"""Every line that ends with `# mistake` must get an error from each type checker, and no other line may."""

import pulumi

import slurm_components as slurm

number = pulumi.Output.from_input(2)
text = pulumi.Output.from_input("60")
cluster = slurm.Cluster("hpc", slurm.ClusterArgs(operator_version="1.2.1"))
partition = slurm.Partition("batch", slurm.PartitionArgs(node_sets=["ALL"]), cluster=cluster)

slurm.NodeSetArgs(replica=2)  # mistake
slurm.NodeSetArgs(replicas="two")  # mistake
slurm.NodeSetArgs(replicas=text)  # mistake
slurm.NodeSetArgs(memory=32)  # mistake
slurm.NodeSetArgs(profile="rootless")  # mistake
slurm.NodeSetArgs(gpus="h100")  # mistake
slurm.NodeSetArgs(gpus=number)  # mistake
slurm.NodeSetArgs(gpus={"cuont": 8})  # mistake
slurm.NodeSetArgs(node_selector=["pool=gpu"])  # mistake
slurm.NodeSetArgs(update_strategy="recreate")  # mistake
slurm.NodeSetArgs(autoscale={"min": 0})  # mistake
slurm.PartitionArgs()  # mistake
slurm.PartitionArgs(node_sets=[partition])  # mistake
slurm.PartitionArgs(node_sets=["ALL"], max_time=text)  # mistake
slurm.ClusterArgs(operator="slinkey")  # mistake
slurm.ClusterArgs(accounting=slurm.Metrics())  # mistake
slurm.Database(host="db", password="in the clear")  # mistake
slurm.SoperatorArgs(version="4.1.7", kruise=None)  # mistake
slurm.NodeSet("cpu", slurm.NodeSetArgs(), cluster="hpc")  # mistake
slurm.NodeSet("cpu", slurm.NodeSetArgs())  # mistake
slurm.NodeSet("cpu", slurm.LoginSetArgs(), cluster=cluster)  # mistake
slurm.Nodeset  # mistake
cluster.outputs["firstjob"]  # mistake
count: pulumi.Output[int] = cluster.outputs["first_job"]  # mistake
