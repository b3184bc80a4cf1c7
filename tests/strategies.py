"""Generated stacks that ought to be valid."""

from hypothesis import strategies as st

from tests.support import stack

names = st.from_regex(r"[a-z][a-z0-9]{0,5}(-[a-z]{1,3})?", fullmatch=True).filter(
    lambda name: name not in ("all", "default")
)
small = st.integers(1, 99)
times = st.one_of(
    small.map(str),
    st.sampled_from(["UNLIMITED", "infinite"]),
    *(
        st.builds(form.format, small, st.integers(0, 59), st.integers(0, 59))
        for form in ("{}:{}", "{}:{:02}:{:02}", "{}-{}", "{}-{}:{}", "{}-{}:{}:00")
    ),
)
text = st.text(st.sampled_from("ab #\\=,;'$(é"), min_size=1, max_size=12).filter(lambda value: value == value.strip())


def some(**fields):
    return st.fixed_dictionaries({}, optional=fields)


node_sets = st.one_of(
    some(
        replicas=st.integers(0, 50),
        weight=small,
        gpus=some(count=st.integers(1, 8), type=st.just("h100"), vendor=st.sampled_from(["nvidia", "amd"])),
    ),
    st.just({"profile": "unprivileged", "gpus": {"mig": "1g.18gb"}}),
)
limits = some(
    max_time=times,
    state=st.sampled_from(["UP", "down", "Drain", "INACTIVE"]),
    hidden=st.booleans(),
    max_nodes=small,
    def_cpu_per_gpu=small,
    def_mem_per_cpu=st.sampled_from([512, "4Gi", "2G"]),
    def_mem_per_gpu=small,
    over_subscribe=st.sampled_from(["NO", "yes", "EXCLUSIVE", "FORCE:4", False]),
    preempt_mode=st.just("OFF"),
    priority_tier=st.integers(0, 65533),
    priority_job_factor=small,
    tres_billing_weights=some(CPU=st.just(1.5), Mem=st.just("0.25G")),
    extra=some(GraceTime=small, LLN=st.booleans(), RootOnly=st.just("NO")),
)
settings = some(
    MaxJobCount=st.integers(1, 10**6),
    ReturnToService=st.integers(0, 2),
    DebugFlags=st.lists(st.sampled_from(["Gres", "backfill", "NO_CONF_HASH"]), min_size=1),
    SlurmctldParameters=st.just("idle_on_node_suspend"),
    PriorityMaxAge=st.just("7-0"),
    SelectTypeParameters=st.sampled_from(["CR_CPU", "CR_Core_Memory,CR_Pack_Nodes"]),
    MailDomain=text,
)


@st.composite
def stacks(draw):
    sets = draw(st.dictionaries(names, node_sets, min_size=1, max_size=4))
    members = st.lists(st.sampled_from([*sets, "ALL"]), max_size=3)
    partitions = {
        name: {"node_sets": draw(members), **draw(limits)} for name in draw(st.lists(names, max_size=4, unique=True))
    }
    return stack({"slurm_conf": draw(settings)}, node_sets=sets, partitions=partitions)
