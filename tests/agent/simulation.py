"""A cluster in memory, which obeys the actions of the canary and the roll. One tick is one second."""

from dataclasses import dataclass, field, replace
from types import SimpleNamespace

from slurm_components.agent import hooks, protocol, trials, verdicts
from slurm_components.agent.actions import Delete, Patch
from slurm_components.agent.duties import canary, roll
from slurm_components.agent.slurm import CanaryJob, Configuration, Node
from slurm_components.agent.workers import NodeSet, Worker

START_TICKS = 3
SETTINGS = protocol.Settings("hpc", "hpc", "hpc", "hpc", "hpc-controller-0", "hpc-config-files", {}, ["StatefulSet"])


@dataclass
class Pod:
    revision: str
    created: int = -999
    busy_until: int = 0
    reason: str = ""
    has_joined: bool = True
    is_stopping: bool = False


@dataclass
class Simulation:
    """A revision or a prolog whose name begins with `bad` fails every job. The first prolog fails on `lacking`."""

    pods: dict[str, Pod]
    max_unavailable: int = 1
    revision: str = "first"
    prolog: str = "first"
    is_observed: bool = True
    now: int = 0
    status: dict = field(default_factory=dict)
    reservations: dict = field(default_factory=dict)
    partitions: set = field(default_factory=set)
    jobs: dict = field(default_factory=dict)
    replaced: list = field(default_factory=list)
    notes: list = field(default_factory=list)

    def __post_init__(self):
        first = [hooks.Hook("Prolog", "prolog-main", self.prolog)]
        self.files = hooks.files(first, first)

    @property
    def prolog_in_force(self):
        return hooks.in_force(self.files)[0].script

    def is_open(self, name):
        """Whether a user's job could start there."""
        is_reserved = any(each["nodes"] == name for each in self.reservations.values())
        return self.pods[name].has_joined and not self.pods[name].reason and not is_reserved

    def _node(self, name):
        pod = self.pods[name]
        return Node(name, "MIXED" * (self.now < pod.busy_until) + "+DRAIN" * bool(pod.reason), reason=pod.reason)

    def _observation(self):
        found = trials.among({name: {"Comment": each["comment"]} for name, each in self.reservations.items()}, "hpc")
        found = [t._replace(job=self.jobs.get(t.name), has_partition=t.name in self.partitions) for t in found]
        nodes, by_node = {name: self._node(name) for name in self.pods}, {each.node_name: each for each in found}
        workers = {}
        for name, pod in self.pods.items():
            ready = pod.created + START_TICKS if pod.has_joined else None
            worker = Worker(name, name, pod.revision, name, nodes[name], by_node.get(name), "", pod.created, ready)
            workers.setdefault(name.partition("-")[0], []).append(worker._replace(is_stopping=pod.is_stopping))
        entries = [{"key": "Prolog", "value": "prolog-main", "is_file": True}]
        maps = {"hpc-hooks": self.files, "hpc-config-files": {"prolog-main": self.prolog}}
        return SimpleNamespace(
            settings=SETTINGS,
            now=self.now,
            status=self.status,
            refusals={},
            jobs=[],
            declared=protocol.Declared(True, True, entries, "", {}, None, None, None),
            data=lambda name: dict(maps[name]),
            configuration=Configuration(0, list(self.files)),
            trials=found,
            nodes=nodes,
            node_sets=[
                NodeSet(
                    name,
                    name,
                    f"{self.revision}{name}",
                    len(own),
                    own,
                    self.max_unavailable,
                    is_observed=self.is_observed,
                )
                for name, own in workers.items()
            ],
        )

    def _obey(self, action):
        if isinstance(action, Patch):
            self.files = {name: text for name, text in action.changes["data"].items() if text}
            return
        if isinstance(action, Delete):
            assert self.now >= self.pods[action.name].busy_until
            assert not self.is_open(action.name)
            self.pods[action.name] = Pod(self.revision + action.name.partition("-")[0], self.now, has_joined=False)
            self.replaced.append((action.name, self.now))
            return
        given = dict(word.removeprefix("--").split("=", 1) for word in action.command if "=" in word)
        program, verb = action.command[:2]
        if program == "sbatch":
            self.jobs[given["job-name"]] = CanaryJob(given["job-name"], "PENDING")
        elif program == "scancel":
            job = action.command[-1]
            self.jobs[job] = self.jobs[job]._replace(state="CANCELLED")
        elif verb == "update":
            for name in given["nodename"].split(","):
                self.pods[name].reason = given.get("reason", "")
        elif "partitionname" in given:
            (self.partitions.add if verb == "create" else self.partitions.discard)(given["partitionname"])
        elif verb == "create":
            self.reservations[given["reservationname"]] = given
        else:
            del self.reservations[given["reservationname"]]

    def _pass_time(self):
        self.now += 1
        for name, pod in self.pods.items():
            if not pod.has_joined and self.now >= pod.created + START_TICKS:
                is_proved = pod.revision in self.status[verdicts.PROVED].split()
                self.pods[name] = replace(pod, has_joined=True, reason="" if is_proved else protocol.AWAITS_CANARY)
        for name, reservation in self.reservations.items():
            job, pod = self.jobs.get(name), self.pods[reservation["nodes"]]
            if job and job.state == "PENDING" and pod.has_joined and not pod.reason and self.now >= pod.busy_until:
                prolog = self.prolog if name.startswith(hooks.NEW_HOOKS_PREFIX) else self.prolog_in_force
                has_failed = prolog.startswith("bad") or pod.revision.startswith("bad")
                has_failed |= pod.revision.startswith("lacking") and prolog == "first"
                self.jobs[name] = job._replace(state="CANCELLED" if has_failed else "COMPLETED", ended=self.now)
                pod.reason = "Prolog error" * has_failed

    def tick(self, actions_before_death=None):
        """The agent may be killed after so many actions. Its next look begins anew."""
        seen, left = self._observation(), actions_before_death
        for duty in (canary, roll):
            plan = duty.plan(seen)
            self.status.update(plan.findings)
            self.notes = list(plan.notes) if duty is canary else self.notes
            actions = [action for step in plan.steps for action in step.actions]
            for action in actions[:left]:
                self._obey(action)
            if left is not None and (left := left - len(actions)) <= 0:
                break
        self._pass_time()


def settled(job_ends, max_unavailable=1):
    """With these workers by name, each of which then gets a job that ends so many ticks later."""
    cluster = Simulation({name: Pod(f"first{name.partition('-')[0]}") for name in job_ends}, max_unavailable)
    for _ in range(5):
        cluster.tick()
    for name, ticks in job_ends.items():
        cluster.pods[name].busy_until = cluster.now + ticks
    return cluster
