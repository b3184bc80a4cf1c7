import pytest

from slurm_components.components.pulumi_command import operation_in


@pytest.mark.parametrize(
    ("line", "operation"),
    [
        ("--non-interactive -C infra destroy --yes --run-program", "destroy"),
        ("dn --run-program", "destroy"),
        ("refresh --stack prod --run-program", "refresh"),
        ("up --refresh --run-program", "up"),
        ("--stack destroy up", "up"),
        ("preview --stack refresh", "up"),
        ("destroy --run-program --stack preview", "destroy"),
        ("something-new", "up"),
    ],
)
def test_the_operation_is_the_first_word_that_is_no_value_of_a_flag(line, operation):
    assert operation_in(line.split()) == operation
