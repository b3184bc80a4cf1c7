from hypothesis import given
from hypothesis import strategies as st
from kubernetes.utils import parse_quantity

from slurm_components.agent.quantities import amount

SUFFIXES = ["", *"numkMGTPE", *(f"{letter}i" for letter in "KMGTPE"), "e3", "E-2"]


@given(st.from_regex(r"[+-]?([0-9]{1,6}(\.[0-9]{1,3})?|\.[0-9])", fullmatch=True), st.sampled_from(SUFFIXES))
def test_a_quantity_means_what_it_does_to_kubernetes_own_client(number, suffix):
    assert amount(number + suffix) == parse_quantity(number + suffix)


def test_what_is_no_quantity_is_zero():
    assert {amount(each) for each in (None, "", "Gi", "8 Gi", "8GB", "NaN", "1_000", "1e9999")} == {0}
