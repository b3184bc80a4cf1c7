"""Values of backups, topology and the like, and when a reservation next takes place."""

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slurm_components.agent.duties import reservations as duty
from slurm_components.model.reservation import ReservationArgs
from slurm_components.slurmconf import reservations
from tests.rules.static_cases import reserved
from tests.support import findings, stack

NOW = 1_900_000_000


@pytest.mark.parametrize(
    "content",
    [
        *(stack({"backup": {"schedule": each}}) for each in ("60 2 * * *", "0 2 * * foo", "*/0 * * * *", "0 2 * *")),
        *(
            stack({"topology": each})
            for each in ({}, {"blocks": {"a": "cpu-0"}}, {"labels": "a", "block_sizes": [2, 6]})
        ),
        stack({"topology": {"switches": {"a": "cpu-0", "a/b": "cpu-1"}}}),
        stack({"hooks": {"health_check": {"script": "#!/bin/sh\ntrue", "interval": "24h"}}}),
        stack({"network_policy": {"ssh_from": "10.0.0.1/8"}}),
        *(reserved(start=each) for each in ("2030-02-30T00:00Z", "2030-01-31T02:00:00", "tomorrow")),
        reserved(nodes="cpu-[3-1]"),
        reserved(flags="REPLACE"),
    ],
)
def test_a_wrong_value_is_refused(tmp_path, content):
    assert [finding.rule for finding in findings(tmp_path, content)] == ["invalid-value"]


@pytest.mark.parametrize("schedule", ["@daily", "*/15 0-6,22 1 jan-MAR sun", "30 4 ? * 1-5"])
def test_an_ordinary_schedule_passes(tmp_path, schedule):
    assert findings(tmp_path, stack({"backup": {"schedule": schedule}})) == []


@given(
    st.integers(NOW - 10**8, NOW + 10**6),
    st.integers(2, 60),
    st.sampled_from(["hourly", "daily", "weekly", "weekday", "weekend"]),
)
def test_a_recurring_reservation_resumes_at_its_first_time_that_has_not_ended(first, minutes, repeat):
    args = ReservationArgs(start=datetime.fromtimestamp(first, UTC).isoformat(), duration=minutes, repeat=repeat)
    days = {"weekday": range(5), "weekend": (5, 6)}.get(repeat, range(7))
    times = range(first, NOW + 10**7, reservations.period(args))
    coming = (each for each in times if each + 60 * minutes > NOW + 60)
    assert duty.next_start(reservations.for_the_agent(args), NOW) == next(
        each for each in coming if datetime.fromtimestamp(each, UTC).weekday() in days
    )


def test_only_what_has_changed_is_written():
    def actions(**fields):
        args = ReservationArgs(start="2040-01-01T00:00Z", duration=60, node_count=1, **fields)
        return list(duty.commands("a", reservations.for_the_agent(args), live.get("a"), NOW))

    live = {}
    [created] = actions(partition="batch")
    live["a"] = {"Comment": created[-1].removeprefix("comment="), "Nodes": "cpu-0", "Accounts": "(null)"}
    assert actions(partition="batch") == []
    assert {words[0] for words in actions(partition="batch", users="ci")} == {"update"}
    assert [words[:2] for words in actions()] == [["delete", "reservationname=a"], ["create", "reservationname=a"]]
