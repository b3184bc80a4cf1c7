import pytest

from slurm_components.components.operation import operation_in


@pytest.mark.parametrize(
    ("line", "operation"),
    [
        ("--non-interactive -C infra destroy --yes --run-program", "destroy"),
        ("dn --run-program", "destroy"),
        ("refresh --stack prod --run-program", "refresh"),
        ("up --refresh --run-program", "up"),
        ("--stack destroy up", "up"),
        ("preview --stack refresh", "up"),
        ("something-new", "up"),
    ],
)
def test_the_operation_is_read_so_that_doubt_leaves_the_guards_on(line, operation):
    assert operation_in(line.split()) == operation
