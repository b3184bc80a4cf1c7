"""Takes a running cluster to a new Slurm key or JWT key. Slurm works after each step, so `up` may end at any."""

import base64
import hashlib
import re
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from slurm_components import scripts
from slurm_components.agent.daemons import daemon_of
from slurm_components.agent.protocol import DAEMON_LABEL, PREFIX, some_of
from slurm_components.backends.shared import agent, usage
from slurm_components.backends.shared.conditions import Condition, Progress, RefusedError
from slurm_components.backends.shared.objects import SecretSlot, Stage
from slurm_components.backends.shared.slurm_client import PodSlurm
from slurm_components.backends.slinky_images import keyring, keys
from slurm_components.kube.errors import DeniedError, UnavailableError
from slurm_components.kube.manifests import dig
from slurm_components.model.plain_data import Json

_IN_FORCE = f"{PREFIX}/in-force"
"""On the keyring: a checksum of the keys that every daemon has read."""
_SIGNER = f"{PREFIX}/signer"
"""On the keyring: a checksum of the JWT key that has signed the tokens."""
_NOT_READ = "it has yet to read the keys"
"""What take_keys.py says once the file has come, and the daemon is older."""


class _Holder(NamedTuple):
    program: str
    way: Literal["signal", "restart", "by itself"]
    """In which it comes to read new keys."""
    folder: str = keyring.DIRECTORY


_HOLDERS = {
    "slurmctld": _Holder("slurmctld", "by itself", "/etc/slurm"),
    "slurmdbd": _Holder("slurmdbd", "restart", "/etc/slurm"),
    agent.ROLE: _Holder("sackd", "restart"),
    "login": _Holder("sackd", "signal"),
    "slurmd": _Holder("slurmd", "signal"),
}
"""By the name of the container."""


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


def _keeps_failing(pod: Json) -> bool:
    """It reads the keys once it does start. To wait for it would hold up the change that repairs it."""
    statuses = (*pod["status"].get("initContainerStatuses", []), *pod["status"].get("containerStatuses", []))
    is_running = any(each["name"] in _HOLDERS and "running" in each["state"] for each in statuses)
    reasons = (dig(each, "state", "waiting", "reason") or "" for each in statuses)
    return not is_running and any(re.search("BackOff|Err|Invalid", reason) for reason in reasons)


def _secrets(pod: Json) -> list[Json]:
    sources = (each for volume in pod["spec"]["volumes"] for each in dig(volume, "projected", "sources") or [])
    return [each["secret"] for each in sources if "secret" in each]


def _has_keyring(progress: Progress, pod: Json) -> bool:
    return any(each["name"] == progress.stack.names.of(keyring.ROLE) for each in _secrets(pod))


def _mounted_key(progress: Progress, pod: Json) -> bytes | None:
    entries = ((each["name"], item) for each in _secrets(pod) for item in each.get("items", []))
    found = (progress.kube.secret_value(name, item["key"]) for name, item in entries if item["path"] == "slurm.key")
    return next(found, None)


def before_writing(progress: Progress, new_values: Mapping[str, bytes]) -> Iterator[Condition]:
    """A pod that is older than the keyring, or a portal's, would drop out of Slurm at its next reconfigure."""
    slot = keys.slurm_key(progress.stack)

    def check() -> None:
        lacking = [pod for pod in _pods(progress) if not _has_keyring(progress, pod)]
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

    def _of_pod(self, pod: Json, version: str, content: bytes) -> str:
        """What keeps its daemon from having this keyring, if anything."""
        kube, metadata, container = self.progress.kube, pod["metadata"], _container(pod)["name"]
        program, way, folder = _HOLDERS[container]
        if metadata.get("annotations", {}).get(_IN_FORCE) != version:  # its kubelet then fetches the keys at once
            kube.patch("Pod", metadata["name"], {"metadata": {"annotations": {_IN_FORCE: version}}})
        if _keeps_failing(pod):
            return ""
        command = ("python3", "-I", "-c", scripts.code("take_keys.py"), program, way, f"{folder}/{keyring.FILE}")
        try:
            said = PodSlurm(kube, metadata["name"], container).run(*command, _digest(content)).strip()
        except DeniedError:
            raise
        except UnavailableError as error:
            said = str(error)
        if not said:
            self.done.add((metadata["uid"], version))
        elif "deletionTimestamp" in metadata:
            said = "it gets no new file, since it is stopping. It goes when its jobs or sessions have ended"
        elif way == "restart" and said == _NOT_READ:
            kube.delete("Pod", metadata["name"])
        return said and f"{metadata['name']}: {said}"

    def _spread(self, version: str, content: bytes) -> str | None:
        holders = (pod for pod in _pods(self.progress) if _has_keyring(self.progress, pod))
        due = [pod for pod in holders if (pod["metadata"]["uid"], version) not in self.done]
        with ThreadPoolExecutor(16) as pool:
            answers = list(pool.map(lambda pod: self._of_pod(pod, version, content), due))
        return next(filter(None, answers), None)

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
        if secret and secret.get("data") and not keyring.is_kept(stack):
            progress.kube.patch("Secret", secret["metadata"]["name"], {"data": None})
        if not keyring.is_kept(stack) or not secret or not wanted or not jwt_key:
            return None  # the last three may be left out by --target, or still to be made by someone else
        in_force = {name: base64.b64decode(text) for name, text in (secret.get("data") or {}).items()}
        content, noted = in_force.get(keyring.FILE, b""), secret["metadata"].get("annotations", {})
        if content and progress.stage == Stage.CONFIGURATION:
            return None
        if content and noted.get(_IN_FORCE) != (version := _digest(content)[:16]):
            if missing := self._spread(version, content):
                return missing
            if noted.get(_SIGNER) != (signer := _digest(in_force[keyring.JWT_FILE])[:16]):
                self._renew_tokens()
            self._write({_IN_FORCE: version, _SIGNER: signer})
        keys_to_come = keyring.next_step(keyring.decode(content), keyring.padded(wanted))
        if (following := keyring.encode(keys_to_come, jwt_key)) == content:
            return None
        first = {_IN_FORCE: _digest(following)[:16], _SIGNER: _digest(jwt_key)[:16]}
        self._write({} if content else first, {keyring.FILE: following, keyring.JWT_FILE: jwt_key})
        return "the next step begins" if content else None

    def _write(self, annotations: Mapping[str, str], files: Mapping[str, bytes] | None = None) -> None:
        data = {name: base64.b64encode(content).decode() for name, content in (files or {}).items()}
        changes = {"data": data, "metadata": {"annotations": dict(annotations)}}
        self.progress.kube.patch("Secret", self.progress.stack.names.of(keyring.ROLE), changes)


def conditions(progress: Progress) -> Iterator[Condition]:
    """A new keyring is filled before any pod starts. Keys change before workers do, since a stopping pod gets none."""
    stack = progress.stack
    if progress.stage in (Stage.CONFIGURATION, Stage.SLURMRESTD) and not stack.existing:
        state = "Slurm works meanwhile, and the next up goes on from here."
        yield Condition("the keys to be replaced", _Replacement(progress).pending, lambda: state, wait="none")
