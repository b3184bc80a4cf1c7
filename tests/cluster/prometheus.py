"""A real Prometheus that scrapes slurmctld, with the labels that a ServiceMonitor gives."""

import json
import re
import socket
import subprocess
import urllib.parse
import urllib.request
from contextlib import ExitStack, contextmanager, suppress

from sandbox import toolchain
from slurm_components.model.daemons import ServiceMonitor
from tests.support import eventually


def _started(stack, *command, **options):
    process = stack.enter_context(subprocess.Popen(command, text=True, **options))
    stack.callback(process.kill)
    return process


@contextmanager
def scraping(site):
    """Yields a function that gives the values of a query."""
    with ExitStack() as stack:
        kubectl = (
            toolchain.kubernetes() / "kubectl",
            f"--kubeconfig={site.cluster.kubeconfig}",
            f"--namespace={site.namespace}",
        )
        with (site.folder / "forwarding").open("w") as log:
            _started(
                stack,
                *kubectl,
                f"--cache-dir={site.folder}/cache",
                "port-forward",
                "hpc-controller-0",
                ":6817",
                stdout=log,
            )
        target = eventually(lambda: re.search(r"127\S+", (site.folder / "forwarding").read_text()), pause=0.1)[0]
        static = [{"targets": [target], "labels": {"namespace": site.namespace, "pod": "hpc-controller-0"}}]
        jobs = [{"job_name": path, "metrics_path": path, "static_configs": static} for path in ServiceMonitor().paths]
        (site.folder / "prometheus.yml").write_text(
            json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": jobs})
        )
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{free.getsockname()[1]}"
        _started(
            stack,
            toolchain.prometheus() / "prometheus",
            f"--web.listen-address={address}",
            "--log.level=error",
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            cwd=site.folder,
        )
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def values(query):
            with (
                suppress(OSError),
                direct.open(f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': query})}") as answer,
            ):
                return [float(each["value"][1]) for each in json.load(answer)["data"]["result"]]

        yield values
