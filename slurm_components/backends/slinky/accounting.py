"""The Accounting."""

from collections.abc import Iterator

from slurm_components.backends.shared import database, pods
from slurm_components.backends.shared.objects import Object, Stage
from slurm_components.backends.slinky import sections
from slurm_components.backends.slinky_images import daemons, keys
from slurm_components.kube.manifests import compact
from slurm_components.model.accounting import Accounting
from slurm_components.model.plain_data import Json, merge
from slurm_components.model.stack import Stack
from slurm_components.slurmconf import syntax


def _slurmdbd(stack: Stack, args: Accounting) -> Json:
    parts = pods.Parts({"readinessProbe": {"tcpSocket": {"port": 6819}, "periodSeconds": 2}})
    # The operator's volume, with the keyring.
    conf = keys.secret_file({"name": stack.names.slurmdbd, "key": "slurmdbd.conf"}, "slurmdbd.conf")
    etc = {"defaultMode": 0o600, "sources": [conf, *keys.key_files(stack)]}
    parts.add(pod={"volumes": [{"name": "slurm-etc", "projected": etc}]})
    image = pods.image(stack, "slurmdbd", args.image)
    container, template = daemons.assemble(stack, args, "slurmdbd", image, parts, stamped=True)
    return {
        "slurmdbd": container,
        "template": template,
        "storageConfig": {**database.storage(stack, args), "passwordKeyRef": database.password(stack, args).reference},
        "extraConf": syntax.text(syntax.each_on_a_line(args.slurmdbd_conf)),
        "service": sections.service(args.service),
    }


def objects(stack: Stack) -> Iterator[Object]:
    if not (args := stack.cluster.accounting):
        return
    spec = keys.key_references(stack)
    if args.external:
        spec |= {
            "external": True,
            "externalConfig": {"host": args.external.host, "port": args.external.port or 6819},
        }
    else:
        spec |= _slurmdbd(stack, args)
    body = sections.resource(stack, "Accounting", stack.names.accounting, spec)
    # This kind's pod takes its metadata from the object, not from the template.
    given = compact({"labels": args.labels, "annotations": args.annotations})
    body["metadata"] |= given if args.external else merge(pods.daemon_metadata(stack, "slurmdbd"), given)
    yield Object("accounting", body, Stage.SLURMDBD, runs=(("cluster", "accounting"),))
