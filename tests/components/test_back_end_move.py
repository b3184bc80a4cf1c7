"""Whose objects a move between back ends takes over."""

from types import SimpleNamespace

from slurm_components.components.hooks import back_end_move


def test_a_move_leaves_the_objects_of_a_cluster_that_moved_earlier(monkeypatch):
    monkeypatch.setattr(back_end_move, "_LAST_PASS_SECONDS", 0)
    services = {
        name: {"metadata": {"name": name, "ownerReferences": [{"kind": "Controller", "name": name}]}} for name in "ab"
    }
    kube = SimpleNamespace(
        find=lambda kind, bare: list(services.values()) * (kind == "Service"),
        patch=lambda _, name, changes: services[name]["metadata"].update(changes["metadata"]),
        get=lambda *_: None,
        path=lambda *_: "",
        read=lambda *_, **__: None,
    )
    for name in services:
        ledger = {"metadata": {"name": f"{name}-ledger", "uid": name}}
        found = SimpleNamespace(objects={"ConfigMap": {f"{name}-ledger": ledger}})
        live = SimpleNamespace(kube=kube, found=found, notebook=f"{name}-ledger", objects=[])
        back_end_move._dismiss_operator(live, [("Controller", name)])
    assert [each["metadata"]["ownerReferences"][0]["name"] for each in services.values()] == ["a-ledger", "b-ledger"]
