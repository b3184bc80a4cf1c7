"""The SlinkyOperator component."""

from typing import Any

import pulumi

from slurm_components.model.inputs import derive
from slurm_components.model.operator import SlinkyOperatorArgs
from slurm_components.operators.objects import merge


def _retained(args: pulumi.ResourceTransformArgs) -> pulumi.ResourceTransformResult:
    return pulumi.ResourceTransformResult(args.props, args.opts.merge(pulumi.ResourceOptions(retain_on_delete=True)))


def _values(args: SlinkyOperatorArgs) -> Any:
    values: dict[str, Any] = {"crds": {"enabled": False}}
    if args.registry is not None:
        for part, image in (("operator", "slurm-operator"), ("webhook", "slurm-operator-webhook")):
            repository = derive(lambda registry, name: f"{registry.rstrip('/')}/{name}", args.registry, image)
            values[part] = {"image": {"repository": repository}}
    return merge(values, args.values)


class SlinkyOperator(pulumi.ComponentResource):
    """Installs cert-manager if asked, then Slinky's CRDs, then its operator. Pass it to each `Cluster`.

    Removing it leaves the CRDs, since deleting them would delete every Slurm cluster.
    """

    version: str
    """For a cluster's `operator_version`."""

    def __init__(self, name: str, args: SlinkyOperatorArgs, opts: pulumi.ResourceOptions | None = None) -> None:
        import pulumi_kubernetes as k8s  # slow, and most programs do not install the operator

        args = SlinkyOperatorArgs.model_validate(args)
        if (args.values.get("crds") or {}).get("enabled"):
            raise pulumi.RunError(
                f"{name}: with values.crds.enabled, removing the operator would delete the CRDs. Remove it."
            )
        super().__init__("slurm:index:SlinkyOperator", name, None, opts)
        self.version = args.version
        steps: list[pulumi.Resource] = []

        def next_step(**options: Any) -> pulumi.ResourceOptions:
            inherited = pulumi.ResourceOptions(parent=self, depends_on=opts.depends_on if opts else None)
            return inherited.merge(pulumi.ResourceOptions(depends_on=list(steps), **options))

        if cert_manager := args.cert_manager:
            # A Release, since a Chart would skip the hook that waits for cert-manager's own webhook.
            release = k8s.helm.v3.Release(
                f"{name}/cert-manager",
                name="cert-manager",
                chart=cert_manager.chart,
                version=cert_manager.version,
                namespace=cert_manager.namespace,
                create_namespace=True,
                values=merge({"crds": {"enabled": True, "keep": True}}, cert_manager.values),
                skip_await=not args.wait,
                opts=next_step(),
            )
            steps.append(release)
        if args.create_namespace:
            steps.append(
                k8s.core.v1.Namespace(f"{name}/namespace", metadata={"name": args.namespace}, opts=next_step())
            )
        for chart, values, transforms in (
            ("slurm-operator-crds", None, [_retained]),
            ("slurm-operator", _values(args), None),
        ):
            installed = k8s.helm.v4.Chart(
                f"{name}/{chart}",
                name=chart,
                chart=f"{args.charts.rstrip('/')}/{chart}",
                version=args.version,
                namespace=args.namespace,
                values=values,
                skip_await=not args.wait,
                opts=next_step(transforms=transforms),
            )
            steps.append(installed)
        self.register_outputs({"version": self.version})
