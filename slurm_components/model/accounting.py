"""slurmdbd, its database, and what is kept in it."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from slurm_components.model.base import Model, invalid
from slurm_components.model.inputs import Input
from slurm_components.model.pod import Endpoint, Placement, Pod, Service
from slurm_components.model.secrets import SecretSource
from slurm_components.model.values import (
    CommaList,
    Count,
    Host,
    Image,
    ObjectName,
    Port,
    Settings,
    Size,
    Time,
    Tres,
    UnixName,
    Word,
    any_case,
    matching,
)

RECORD_NAME = r"[a-z0-9_][a-z0-9_.-]*"
RecordName = Annotated[str, matching(RECORD_NAME, "a name of lower-case letters, digits, '_', '-' and '.'")]
Label = Annotated[
    str,
    matching(r'[^\x00-\x1f\x7f-\x9f"\\|\U00010000-\U0010ffff]+', "one line without '\"', '|', a backslash or an emoji"),
]


class Database(Model):
    """An existing MariaDB or MySQL server."""

    host: Input[Host]
    """Its name or address."""
    port: Input[Port] = 3306
    """Its port."""
    name: Input[Word] = "slurm_acct_db"
    """The database."""
    user: Input[UnixName] = "slurm"
    """A user with all rights on that database."""
    password: SecretSource
    """That user's password. Slurm cannot read one that holds white space, `#`, `"` or a backslash."""

    is_sensitive = True


class MariaDb(Placement):
    """One MariaDB pod with a generated password. It has no replica."""

    size: Size = "8Gi"
    """The size of its claim, which can grow later and outlives the cluster."""
    storage_class: Input[ObjectName] | None = None
    """Left out: the default class."""
    memory: Size = "1Gi"
    """Its memory. Half goes to InnoDB's buffer pool."""
    image: Input[Image] | None = None
    """Left out: the official image, from the cluster's registry."""


class Accounting(Pod):
    """slurmdbd. With neither `database` nor `external`, the library runs a small MariaDB for it."""

    database: Database | None = None
    """Keep the records in an existing server."""
    mariadb: MariaDb | None = None
    """Settings for the MariaDB that the library runs."""
    external: Endpoint | None = None
    """Use a slurmdbd outside Kubernetes, which has the cluster's `slurm_key`."""
    slurmdbd_conf: Settings = {}
    """Further settings for slurmdbd.conf, such as `PurgeJobAfter`."""
    service: Service | None = None
    """Left out: reachable inside Kubernetes only."""

    @model_validator(mode="after")
    def _one_store(self) -> Self:
        given = [name for name in ("database", "mariadb", "external") if getattr(self, name)]
        if len(given) > 1:
            raise invalid(f"accounting has {' and '.join(given)}", "Keep one of them.")
        return self

    @property
    def own_database(self) -> MariaDb | None:
        return None if self.database or self.external else self.mariadb or MariaDb()


class QosArgs(Model):
    """A quality of service: limits and a priority. A field that you remove is cleared again."""

    priority: Count | None = None
    """Its share of a job's priority. Counts once `PriorityWeightQOS` is set."""
    max_wall: Time | None = None
    """The longest job, written as a partition's `max_time`."""
    max_jobs_per_user: Count | None = None
    """Running jobs for each user."""
    max_submit_jobs_per_user: Count | None = None
    """Running and waiting jobs for each user."""
    max_tres_per_job: Tres = {}
    """Resources for one job, such as `{cpu: 64, gres/gpu: 8}`."""
    max_tres_per_user: Tres = {}
    """Resources for all of a user's running jobs."""
    max_tres_per_account: Tres = {}
    """Resources for all of an account's running jobs."""
    grp_tres: Tres = {}
    """Resources for all running jobs of this QOS."""
    grp_tres_mins: Tres = {}
    """Minutes of each resource that all of its jobs may use up, such as `{gres/gpu: 60000}`."""
    max_tres_mins_per_job: Tres = {}
    """Minutes of each resource for one job."""
    usage_factor: Annotated[float, Field(ge=0, le=10**6)] | None = None
    """Multiplies what its jobs are charged, for fair share and for limits in minutes."""
    deny_on_limit: bool = True
    """Refuse a job that exceeds a limit, instead of leaving it waiting for ever."""
    preempt: CommaList[RecordName] = []
    """The QOS whose jobs this one may preempt, with `PreemptType: preempt/qos`."""
    preempt_mode: (
        Annotated[Literal["CANCEL", "REQUEUE", "SUSPEND"], any_case("CANCEL", "REQUEUE", "SUSPEND")] | None
    ) = None
    """What happens to its jobs when they are preempted. Left out: the cluster's `PreemptMode`."""
    grace_time: Count | None = None
    """The seconds that its jobs get to end when they are preempted."""
    extra: Settings = {}
    """Any other setting of `sacctmgr modify qos`, such as `MaxJobsPerAccount: 50` or `Flags: NoDecay`."""
    suppress: CommaList[str] = []
    """Rules to silence for this QOS."""


class AccountArgs(Model):
    """An account and its users. Removing a user, or the account, revokes access. Past jobs stay on record."""

    users: CommaList[UnixName] = []
    """Who may charge jobs to it. Without a `default_account`, a user's default is the first that is declared."""
    parent: RecordName | None = None
    """The account above it. Left out: a new account goes under `root`."""
    description: Label | None = None
    """Shown by `sacctmgr`."""
    organization: Label | None = None
    """Shown by `sacctmgr` and `sreport`."""
    qos: CommaList[RecordName] = []
    """The QOS that its jobs may use. Left out: those of its parent."""
    default_qos: RecordName | None = None
    """The QOS of a job that names none. Left out: the first in `qos`."""
    fairshare: Count | None = None
    """Its share among its siblings."""
    grp_tres: Tres = {}
    """Resources for all of its running jobs."""
    grp_tres_mins: Tres = {}
    """Minutes of each resource that all of its jobs may use up."""
    user_shares: dict[UnixName, Count] = {}
    """The share of some of `users` within the account. Left out: 1 each."""
    coordinators: CommaList[UnixName] = []
    """Who may manage its users, limits and jobs. Each must be a user of some account."""
    extra: Settings = {}
    """Any other limit of `sacctmgr modify account`, such as `MaxJobs: 100`."""
    suppress: CommaList[str] = []
    """Rules to silence for this account."""
