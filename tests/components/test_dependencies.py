"""A program either ends, or fails and says who waits for whom."""

import pulumi
import pytest

import slurm_components as slurm
from slurm_components.components.recording import Recorder
from tests.components.dependencies import CIRCLES, WORKING, all_dependencies, program
from tests.components.test_runtime import cluster, objects, run
from tests.support import read, stack


def run_text(text):
    return run(lambda: exec(program(text, "slurm"), {"pulumi": pulumi, "slurm": slurm}))


@pytest.mark.parametrize(("text", "order"), WORKING.values(), ids=WORKING)
def test_a_dependency_is_honoured(text, order):
    requests = objects(run_text(text))
    direct = {name: [urn.rpartition("::")[2] for urn in each.dependencies] for name, each in requests.items()}
    assert order[1] in all_dependencies(direct, order[0])
    namespaces = [each.object["metadata"]["name"] for each in requests.values() if each.type.endswith(":Namespace")]
    assert len(namespaces) == len(set(namespaces))


@pytest.mark.parametrize(("text", "names"), CIRCLES.values(), ids=CIRCLES)
def test_a_circle_is_named(text, names):
    with pytest.raises(pulumi.RunError, match="wait for each other in a circle") as failure:
        run_text(text)
    assert [name for name in names if name not in str(failure.value)] == []


def test_awaiting_an_output_before_the_seal_is_an_error():
    async def awaits():
        await cluster().namespace.future()

    with pytest.raises(pulumi.RunError, match=r"Call cluster\.seal\(\) before"):
        run(awaits)


def load_two(tmp_path, providers=(None, None), settings=(True, True)):
    for name, provider, given in zip(("east", "west"), providers, settings, strict=True):
        (tmp_path / name).mkdir()
        read(tmp_path / name, stack({"name": name}, install_operator=given))
        provider = provider and pulumi.ProviderResource("kubernetes", provider)
        slurm.load(tmp_path / name, opts=pulumi.ResourceOptions(provider=provider))


@pytest.mark.parametrize(("providers", "names"), [((None, None), ["slinky"]), (("a", "b"), ["slinky", "slinky-b"])])
def test_loads_share_an_operator_where_they_share_a_provider(tmp_path, providers, names):
    requests = run(lambda: load_two(tmp_path, providers), Recorder()).requests
    assert sorted(each.name for each in requests if each.type == "slurm:index:SlinkyOperator") == names


def test_loads_that_ask_for_different_installations_are_refused(tmp_path):
    with pytest.raises(pulumi.RunError, match="install_operator differs in namespace"):
        run(lambda: load_two(tmp_path, settings=(True, {"namespace": "elsewhere"})))
