"""Helpers for all kinds of test."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
import yaml

from sandbox import cluster, toolchain
from sandbox.cache import MissingError
from slurm_components.backends import check_folder, plan, stack_of
from slurm_components.stackfile.folder import read_folder

ROOT = Path(__file__).parent.parent
GOLDEN = ROOT / "tests" / "backends" / "golden"
CLUSTER = {"name": "hpc", "operator_version": "1.2.1"}
PLAIN = {"operator": "none", "operator_version": None, "slurm_version": "26.05"}
SOPERATOR = {"operator": "soperator", "operator_version": "4.1.7"}


OTHERS_KINDS = ("monitoring.coreos.com/v1/PrometheusRule",)


def stack(cluster=None, **sections):
    """A stack that has no finding, with these changes."""
    base = {"node_sets": {"cpu": {}}, "partitions": {"batch": {"node_sets": ["ALL"], "default": True}}}
    return {"cluster": CLUSTER | (cluster or {}), **base, **sections}


def read(folder, content):
    (folder / "stack.yaml").write_text(
        content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False)
    )
    return read_folder(folder)


def site(folder, content):
    return stack_of(read(folder, content).declared)


def findings(folder, content):
    return check_folder(read(folder, content))


def rendered(folder, content):
    """Manifests by kind and name, of a stack that must have no error."""
    loaded = read(folder, content)
    assert [str(finding) for finding in check_folder(loaded) if finding.severity == "error"] == []
    return {(item.kind, item.name): item.manifest for item in plan(stack_of(loaded.declared))}


def required(function, *arguments):
    """Where a tool cannot be had, a developer's run skips and CI fails."""
    try:
        return function(*arguments)
    except MissingError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


@contextmanager
def control_plane(folder, *releases, version=None):
    """With the CRDs of these releases."""
    try:
        started = required(lambda: cluster.start(folder, version=version))
        for release in releases:
            started.install_crds(release)
        yield started
    finally:
        cluster.stop(folder)


def serve(api, *kinds):
    """Have an API server take any object of kinds such as `monitoring.coreos.com/v1/PrometheusRule`."""
    for group, version, kind in (each.split("/") for each in kinds):
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        versions = [{"name": version, "served": True, "storage": True, "schema": schema}]
        spec = {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": f"{kind.lower()}s"},
            "versions": versions,
        }
        name = f"{kind.lower()}s.{group}"
        api.apply(
            {
                "apiVersion": "apiextensions.k8s.io/v1",
                "kind": "CustomResourceDefinition",
                "metadata": {"name": name},
                "spec": spec,
            }
        )
        eventually(lambda served=name: api.kubectl("get", served))


def signal_all(process, number):
    """Pulumi puts its program in a process group of its own."""
    engine = psutil.Process(process.pid)
    for each in (engine, *engine.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            each.send_signal(number)


def eventually(probe, seconds=120, pause=1):
    """What `probe` returns, once that is true."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if result := probe():
                return result
        except MissingError as error:
            result = error
        assert time.monotonic() < deadline, f"still {result!r} after {seconds} s"
        time.sleep(pause)


def install_library(folder, source):
    """The Python of a new environment that has the library from a `wheel` or from its `git` URL."""
    uv, python, requirement = (sys.executable, "-m", "uv", "--quiet"), folder / "env/bin/python", f"git+file://{ROOT}"
    if source == "wheel":
        subprocess.check_call([*uv, "build", "--wheel", f"--out-dir={folder}", ROOT], cwd=folder)
        [requirement] = folder.glob("*.whl")
    subprocess.check_call([*uv, "venv", "--seed", f"--python={sys.executable}", "env"], cwd=folder)
    provider = f"pulumi-kubernetes=={toolchain.PROVIDER.removeprefix('v')}"
    subprocess.check_call([*uv, "pip", "install", f"--python={python}", requirement, provider], cwd=folder)
    return python


class Project:
    """A copy of the repository's Pulumi program, with its own home, state and namespace."""

    def __init__(self, folder, cluster, choice=None, python=sys.executable, name="slurm", **defaults):
        """`choice` holds the fields of the cluster that choose its back end."""
        self.folder, self.cluster, self.choice = folder, cluster, choice or {}
        self.is_plain = self.choice.get("operator") == "none"
        self.worker_kind = "statefulset" if self.is_plain else "nodeset"
        self.namespace = f"test-{uuid.uuid4().hex[:8]}"
        self.defaults = {"namespace": self.namespace, **defaults}
        self.stack_folder = folder / "stacks" / "test"
        self.stack_folder.mkdir(parents=True)
        shutil.copy(ROOT / "__main__.py", folder)
        (folder / "Pulumi.yaml").write_text((ROOT / "Pulumi.yaml").read_text().replace("name: slurm", f"name: {name}"))
        (folder / ".venv").symlink_to(Path(python).parent.parent)
        self.environment = os.environ | required(toolchain.pulumi_environment, folder / "home", str(python))
        self.environment["KUBECONFIG"] = os.devnull
        if python != sys.executable:  # it has its own copy of the library
            self.environment.pop("PYTHONPATH", None)
        config = {"config": {"kubernetes:kubeconfig": str(cluster.kubeconfig)}}
        (folder / "stacks" / "Pulumi.test.yaml").write_text(yaml.safe_dump(config))
        self.pulumi("stack", "init", "test")

    def write(self, content, name="cluster"):
        if "cluster" in content:
            # `stack` chooses Slinky, unless a test names another operator.
            overrides = self.choice if self.is_plain and "operator" not in content["cluster"] else {}
            defaults = self.defaults | ({} if self.is_plain else self.choice)
            content = {**content, "cluster": defaults | content["cluster"] | overrides}
        (self.stack_folder / f"{name}.yaml").write_text(yaml.safe_dump(content, sort_keys=False))

    def team(self, name):
        """Another project, with a state of its own, whose stack joins this one's cluster."""
        team = Project(self.folder / "teams" / name, self.cluster, name=name)
        team.namespace = self.namespace
        return team

    def example_team(self):
        team = self.team("vision")
        shutil.copy(ROOT / "examples" / "team" / "__main__.py", team.folder)
        team.pulumi("config", "set-all", "--plaintext=cluster=hpc", f"--plaintext=namespace={self.namespace}")
        return team

    def join(self, fails=False, **sections):
        """Write a team's stack, and unless `fails` is None run `up`."""
        existing = {"name": "hpc", "namespace": self.namespace} | sections.pop("existing_cluster", {})
        self.write({"existing_cluster": existing, **sections})
        return None if fails is None else self.up(fails=fails)

    def program(self, text):
        (self.folder / "__main__.py").write_text(f"import pulumi\nimport slurm_components as slurm\n{text}")

    def start(self, *arguments):
        command = ["pulumi", "--non-interactive", "--color=never", *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(
            command, cwd=self.folder, env=self.environment, text=True, start_new_session=True, **pipes
        )

    def pulumi(self, *arguments, fails=False):
        with self.start(*arguments) as process:
            try:
                output = process.communicate(timeout=900)[0]
            finally:
                process.kill()
        assert bool(process.returncode) == fails, output
        return output

    def command(self, *arguments, status=0):
        """Runs `slurm-components` in the project's folder."""
        command = [sys.executable, "-m", "slurm_components.cli", *arguments]
        done = subprocess.run(command, cwd=self.folder, env=self.environment, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def json(self, *arguments):
        output = self.pulumi(*arguments)
        return json.JSONDecoder().raw_decode(output, output.index("{"))[0]  # warnings surround it

    def up(self, *arguments, fails=False):
        return self.pulumi("up", "--yes", "--skip-preview", *arguments, fails=fails)

    def changes(self, *arguments):
        """What a preview would do: (operation, last part of the type, name)."""
        steps = self.json("preview", "--json", *arguments)["steps"]
        urns = [(step["op"], *step["urn"].split("::")[2:]) for step in steps if step["op"] not in ("same", "refresh")]
        # The declarations change with every edit.
        return sorted((op, kind.rpartition(":")[2], name) for op, kind, name in urns if "Declarations" not in kind)

    def outputs(self):
        return self.json("stack", "output", "--json", "--show-secrets")

    def kubectl(self, *arguments, **options):
        return self.cluster.kubectl(f"--namespace={self.namespace}", *arguments, **options)

    def get(self, what):
        """One object for `kind/name`; for kinds, a mapping by name."""
        found = json.loads(self.kubectl("get", what, "--output=json"))
        return {item["metadata"]["name"]: item for item in found["items"]} if "items" in found else found

    def versions(self, field="resourceVersion"):
        kinds = "controllers,restapis,nodesets,loginsets,accountings,configmaps,secrets"
        items = json.loads(self.kubectl("get", kinds, "--output=json"))["items"]
        return {(item["kind"], item["metadata"]["name"]): item["metadata"][field] for item in items}

    def _slurm_conf_place(self):
        return (
            ("configmap/hpc-config", "data", "slurm.conf") if self.is_plain else ("controller/hpc", "spec", "extraConf")
        )

    def slurm_conf(self):
        name, section, key = self._slurm_conf_place()
        return self.get(name)[section][key].splitlines()

    def add_line(self, line, manager="kubectl-patch"):
        """As a portal does, straight to the live object."""
        name, section, key = self._slurm_conf_place()
        patch = json.dumps({section: {key: "\n".join([*self.slurm_conf(), line, ""])}})
        self.kubectl("patch", name, "--type=merge", f"--patch={patch}", f"--field-manager={manager}")

    def create(self, *objects, manager="kubectl-create"):
        self.kubectl("create", f"--field-manager={manager}", "-f-", stdin="\n".join(map(json.dumps, objects)))

    def add_portal_sets(self, *names, image=None):
        """As a portal does: raw copies of the NodeSet `cpu`, under other names."""
        live = self.get(f"{self.worker_kind}/hpc-worker-cpu")
        item = {key: live[key] for key in ("apiVersion", "kind", "spec")}
        item["metadata"] = {key: live["metadata"].get(key) for key in ("name", "labels", "annotations")}
        if image:
            self.slurmd_of(item)["image"] = image
        own_name = re.compile(r'(?<=["=,\'-])cpu(?=[-,\'\\ ]|"[^:])')  # and not the resource `cpu`
        self.create(*(json.loads(own_name.sub(name, json.dumps(item))) for name in names), manager="portal")

    def reads_of_a_preview(self):
        """How many list and get requests for the kinds that hold members the API server has answered meanwhile."""

        def counts():
            metrics = self.cluster.kubectl("get", "--raw=/metrics")
            kinds = "nodesets|statefulsets|configmaps|pods"
            pattern = rf'(?m)^apiserver_request_total.*resource="(?:{kinds})".*verb="{{}}".* (\d+)$'
            return [sum(map(int, re.findall(pattern.format(verb), metrics))) for verb in ("LIST", "GET")]

        before = counts()
        self.pulumi("preview")
        return tuple(now - then for now, then in zip(counts(), before, strict=True))

    def slurmd_of(self, item):
        return item["spec"].get("slurmd") or item["spec"]["template"]["spec"]["containers"][0]

    def worker_images(self):
        items = self.get("statefulsets" if self.is_plain else "statefulsets,nodesets").items()
        return {name.rpartition("-")[2]: self.slurmd_of(item)["image"] for name, item in items if "-worker-" in name}

    def restrict(self, rules):
        """From now on Pulumi acts as a user who may do only what these RBAC rules say."""
        name = self.namespace
        role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": name}}
        self.cluster.apply(role | {"rules": rules})
        self.kubectl("create", "clusterrolebinding", name, f"--clusterrole={name}", f"--serviceaccount={name}:limited")
        self._act_as_limited()

    def become_tenant(self, *names):
        """From now on Pulumi has only the Roles and ClusterRoles of these names that the docs give."""
        roles = (role for file in ROOT.glob("docs/*-role*.yaml") for role in yaml.safe_load_all(file.read_text()))
        by_name = {role["metadata"]["name"]: role for role in roles}
        for name in names or ["slurm-deployer"]:
            self.kubectl("apply", "-f-", stdin=json.dumps(by_name[name]))
            kind, subject = by_name[name]["kind"].lower(), f"--serviceaccount={self.namespace}:limited"
            self.kubectl("create", f"{kind}binding", f"{self.namespace}-{name}", f"--{kind}={name}", subject)
        self._act_as_limited()

    def _act_as_limited(self):
        self.kubectl("create", "serviceaccount", "limited")
        config = json.loads(self.cluster.kubeconfig.read_text())
        config["users"][0]["user"]["token"] = self.kubectl("create", "token", "limited").strip()
        (self.folder / "limited").write_text(json.dumps(config))
        self.pulumi("config", "set", "kubernetes:kubeconfig", str(self.folder / "limited"))


def external(variable, what):
    """A folder of things that no package holds."""
    if not os.environ.get(variable):
        pytest.skip(f"{variable} does not name a folder with {what}")
    return Path(os.environ[variable]).resolve()


def charts(release):
    return external("SLINKY_CHARTS", "upstream's helm/ folder for each release") / release
