"""Takes a running cluster to a new Slurm key or JWT key. Slurm works after each step, so `up` may end at any."""

import base64
import hashlib
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

from slurm_components import scripts
from slurm_components.agent.daemons import daemon_of
from slurm_components.agent.protocol import DAEMON_LABEL, PREFIX, some_of
from slurm_components.backends.shared import agent, usage
from slurm_components.backends.shared.conditions import Condition, Progress, RefusedError
from slurm_components.backends.shared.objects import SecretSlot, Stage
from slurm_components.backends.shared.slurm_client import PodSlurm
from slurm_components.backends.slinky_images import keyring, keys
from slurm_components.kube.errors import UnavailableError
from slurm_components.kube.manifests import dig
from slurm_components.model.plain_data import Json

_IN_FORCE = f"{PREFIX}/in-force"
"""On the keyring: a checksum of the keys that every daemon has read."""
_JWT_KEY = "jwt-key.sha256"
"""The keyring's entry that tells which key has signed the tokens."""


class _Holder(NamedTuple):
    program: str
    takes_signal: bool
    has_jwt_key: bool = False


# In the order in which they read new keys. slurmctld is last, since it makes the workers read theirs once more.
_HOLDERS = {
    "slurmdbd": _Holder("slurmdbd", takes_signal=False, has_jwt_key=True),
    agent.ROLE: _Holder("sackd", takes_signal=False),
    "login": _Holder("sackd", takes_signal=True),
    "slurmd": _Holder("slurmd", takes_signal=True),
    "slurmctld": _Holder("slurmctld", takes_signal=True, has_jwt_key=True),
}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _value(progress: Progress, slot: SecretSlot) -> bytes | None:
    return progress.kube.secret_value(slot.reference["name"], slot.reference["key"])


def _container(pod: Json) -> Json:
    """That of its daemon. Empty if it holds no key."""
    return next((each for each in pod["spec"]["containers"] if each["name"] in _HOLDERS), {})


def _pods(progress: Progress) -> list[Json]:
    """Those with a key, whoever has added them. One that has yet to start will read the keys as they are."""
    stack, sets = progress.stack, {each.object_name for each in progress.snapshot.members}

    def is_ours(pod: Json) -> bool:
        labels = pod["metadata"].get("labels", {})
        is_worker = labels and daemon_of(pod) == "slurmd" and labels.get("app.kubernetes.io/instance") in sets
        return bool(is_worker) or labels.get(DAEMON_LABEL) == stack.names.controller

    found = progress.kube.find("Pod")
    started = (pod for pod in found if pod["status"].get("podIP") and pod["status"]["phase"] in ("Pending", "Running"))
    return [pod for pod in started if is_ours(pod) and _container(pod)]


def _has_keyring(pod: Json) -> bool:
    return any(use["mountPath"] == keyring.DIRECTORY for use in _container(pod).get("volumeMounts", []))


def _write(progress: Progress, data: Mapping[str, bytes], in_force: str | None = None) -> None:
    encoded = {name: base64.b64encode(content).decode() for name, content in data.items()}
    changes = {"data": encoded, "metadata": {"annotations": {_IN_FORCE: in_force}}}
    progress.kube.patch("Secret", progress.stack.names.of(keyring.ROLE), changes)


def _version(content: bytes, jwt_key: bytes) -> str:
    return _digest(content + jwt_key)[:16]


def _mounted_key(progress: Progress, pod: Json) -> bytes | None:
    for source in (each for volume in pod["spec"]["volumes"] for each in dig(volume, "projected", "sources") or []):
        for item in dig(source, "secret", "items") or []:
            if item["path"] == "slurm.key":
                return progress.kube.secret_value(source["secret"]["name"], item["key"])
    return None


def before_writing(progress: Progress, new_values: Mapping[str, bytes]) -> Iterator[Condition]:
    """A pod that is older than the keyring, or a portal's, would drop out of Slurm at its next reconfigure."""
    slot = keys.slurm_key(progress.stack)

    def check() -> None:
        lacking = [pod for pod in _pods(progress) if not _has_keyring(pod)]
        old = next(filter(None, (_mounted_key(progress, pod) for pod in lacking)), None)
        if old and (new_values.get(slot.role) or _value(progress, slot)) not in (None, old):
            names = some_of([pod["metadata"]["name"] for pod in lacking])
            raise RefusedError(
                f"Nothing was changed. These pods cannot take a new Slurm key while they run: {names}. "
                "First run up with the earlier key, which replaces them."
            )

    if keyring.is_kept(progress.stack) and progress.snapshot.pods:
        yield Condition("the pods' keys to be read", check, wait="none")


@dataclass
class _Replacement:
    progress: Progress
    done: set[tuple[str, str]] = field(default_factory=set)
    """Each pod's uid, with a version of the keys that it has read."""

    def _of_pod(self, pod: Json, version: str, files: Mapping[str, bytes]) -> str:
        """What keeps its daemon from having these files, if anything."""
        kube, metadata, container = self.progress.kube, pod["metadata"], _container(pod)["name"]
        holder, shell = _HOLDERS[container], PodSlurm(kube, metadata["name"], container)
        if metadata.get("annotations", {}).get(_IN_FORCE) != version:  # its kubelet then fetches them at once
            kube.patch("Pod", metadata["name"], {"metadata": {"annotations": {_IN_FORCE: version}}})
        pairs = [f"{_digest(content)}:{path}" for path, content in files.items()]
        try:
            if container == "slurmctld" and (objection := shell.held_back()):
                return f"slurmctld must not reread its files: {objection}"
            arguments = (holder.program, "yes" * holder.takes_signal, *pairs[: 1 + holder.has_jwt_key])
            said = shell.run("python3", "-I", "-c", scripts.code("take_keys.py"), *arguments).strip()
        except UnavailableError as error:
            said = str(error)
        if not said:
            self.done.add((metadata["uid"], version))
        elif "deletionTimestamp" in metadata:
            return "it gets no new file, since it is stopping. It goes when its jobs or sessions have ended"
        elif said == "it must restart":
            kube.delete("Pod", metadata["name"])
        return said

    def _spread(self, version: str, files: Mapping[str, bytes]) -> str | None:
        holders = filter(_has_keyring, _pods(self.progress))
        due = [pod for pod in holders if (pod["metadata"]["uid"], version) not in self.done]
        others = [pod for pod in due if _container(pod)["name"] != "slurmctld"]
        with ThreadPoolExecutor(16) as pool:
            answers = list(pool.map(lambda pod: self._of_pod(pod, version, files), others or due))
        waiting = [
            f"{pod['metadata']['name']}: {said}" for pod, said in zip(others or due, answers, strict=True) if said
        ]
        return next(iter(waiting), "slurmctld is next" if others else None)

    def _renew_tokens(self) -> None:
        kube, stack = self.progress.kube, self.progress.stack
        if secret := kube.get("Secret", name := usage.token_secret(stack)):
            if secret["metadata"].get("ownerReferences"):  # an operator makes it anew
                kube.delete("Secret", name)
            else:
                kube.patch("Secret", name, {"data": None})
        # An operator signs its own token anew when one of these objects changes.
        for item in (item for item in self.progress.written if item.kind in ("RestApi", "Token")):
            kube.patch(item.kind, item.name, {"metadata": {"annotations": {_IN_FORCE: f"{time.time():.0f}"}}})

    def pending(self) -> str | None:
        progress, stack = self.progress, self.progress.stack
        secret = progress.kube.get("Secret", stack.names.of(keyring.ROLE))
        wanted, jwt_key = (_value(progress, slot(stack)) for slot in (keys.slurm_key, keys.jwt_key))
        if not secret or not wanted or not jwt_key:  # left out by --target, or still to be made by someone else
            return None
        data = {name: base64.b64decode(text) for name, text in (secret.get("data") or {}).items()}
        content, signer = data.get(keyring.FILE, b""), _digest(jwt_key).encode()
        following = keyring.encode(keyring.next_step(keyring.decode(content), keyring.padded(wanted)))
        if not content:
            _write(progress, {keyring.FILE: following, _JWT_KEY: signer}, _version(following, jwt_key))
            return None
        if progress.stage == Stage.CONFIGURATION:
            return None
        if dig(secret, "metadata", "annotations", _IN_FORCE) != (version := _version(content, jwt_key)):
            files = {f"{keyring.DIRECTORY}/{keyring.FILE}": content, "/etc/slurm/jwt.key": jwt_key}
            if missing := self._spread(version, files):
                return missing
            if data.get(_JWT_KEY) != signer:
                self._renew_tokens()
            _write(progress, {_JWT_KEY: signer}, version)
        if following == content:
            return None
        _write(progress, {keyring.FILE: following})
        return "the next step begins"


def conditions(progress: Progress) -> Iterator[Condition]:
    """A new keyring is filled before any pod starts. Keys change before workers do, since a stopping pod gets none."""
    stack = progress.stack
    if progress.stage in (Stage.CONFIGURATION, Stage.SLURMRESTD) and keyring.is_kept(stack) and not stack.existing:
        state = "Slurm works meanwhile, and the next up goes on from here."
        yield Condition("the keys to be replaced", _Replacement(progress).pending, lambda: state, wait="none")
