"""Scalar types. Each admits only text that cannot break out of the place where it is written."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field

from slurm_components.agent.quantities import amount
from slurm_components.model.base import AlsoAccepts, expected
from slurm_components.model.plain_data import Json

T = TypeVar("T")


def matching(pattern: str, what: str) -> AfterValidator:
    def validate(value: str) -> str:
        if not re.fullmatch(pattern, value, re.ASCII):
            raise expected(what)
        return value

    return AfterValidator(validate)


def parsed_by(parse: Callable[[str], object], what: str) -> AfterValidator:
    def validate(value: str) -> str:
        try:
            parse(value)
        except ValueError:
            raise expected(what) from None
        return value

    return AfterValidator(validate)


DNS_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
DNS_NAME = rf"{DNS_LABEL}(\.{DNS_LABEL})*"
WORD = r"\w[\w.-]*"

DnsLabel = Annotated[
    str, matching(rf"(?=.{{1,63}}$){DNS_LABEL}", "at most 63 lower-case letters, digits and inner dashes")
]
ObjectName = Annotated[
    str, matching(rf"(?=.{{1,253}}$){DNS_NAME}", "a Kubernetes name: lower-case letters, digits, '-' and '.'")
]
Word = Annotated[str, matching(WORD, "a name of letters, digits, '_', '-' and '.'")]
Feature = Annotated[str, matching(r"\w[\w.:-]*", "a name of letters, digits, '_', '-', '.' and ':'")]
UnixName = Annotated[str, matching(r"\w[\w.@-]*", "a name of letters, digits, '_', '-', '.' and '@'")]
FileName = Annotated[
    str, matching(r"(?!\.\.|\.$)[\w.][\w.-]{0,199}", "a file name of letters, digits, '_', '-' and '.'")
]
Host = Annotated[str, matching(r"\w[\w.:-]*", "a host name or an address")]
LabelKey = Annotated[
    str,
    matching(rf"({DNS_NAME}/)?[A-Za-z0-9]([\w.-]{{0,61}}[A-Za-z0-9])?", "a key such as example.com/pool"),
]
LabelValue = Annotated[
    str,
    matching(r"([A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?)?", "at most 63 letters, digits and inner '_', '-', '.'"),
]
Image = Annotated[
    str, matching(r"\w[\w./:-]*(@\w+:[0-9a-fA-F]+)?", "an image such as registry.example.com/slurmd:26.05")
]
OneLine = Annotated[str, matching(r"[^\x00-\x1f\x7f]*", "a single line")]
Duration = Annotated[str, matching(r"(\d+[hms])+", "a duration such as 90s, 30m or 1h30m")]
Count = Annotated[int, Field(ge=0, le=2**31 - 1)]
Positive = Annotated[int, Field(ge=1, le=2**31 - 1)]
Port = Annotated[int, Field(ge=1, le=65535)]

_NO_DOTS = r"(?!(.*/)?\.\.(/|$))[^\x00-\x1f:]+"
AbsolutePath = Annotated[
    str,
    matching(rf"(?=/+[^/]){_NO_DOTS}", "an absolute path below /, without '..' or ':'"),
    AfterValidator(lambda path: "/" + "/".join(part for part in path.split("/") if part not in ("", "."))),
]
RelativePath = Annotated[str, matching(rf"(?!/){_NO_DOTS}", "a relative path without '..' or ':'")]

_SIZE = r"\d+(\.\d+)?(k|M|G|T|Ki|Mi|Gi|Ti)"
Size = Annotated[str, matching(rf"(?=.*[1-9]){_SIZE}", "a size with a unit, such as 512Mi or 32Gi")]


def seconds_in(duration: str) -> int:
    return sum(int(number) * {"h": 3600, "m": 60, "s": 1}[unit] for number, unit in re.findall(r"(\d+)(\w)", duration))


def _megabytes(value: Any) -> Any:
    if not isinstance(value, str) or value.isdecimal():
        return value
    # Slurm's own suffixes are binary, so 4G is 4096 here.
    binary = value if value.endswith("i") else f"{value}i"
    size = int(amount(binary))
    if not re.fullmatch(_SIZE, binary, re.ASCII) or 0 < size < 2**20:
        raise expected("a number of megabytes, or a size such as 4Gi")
    return size // 2**20


def _cpus(value: Any) -> Any:
    if not re.fullmatch(r"(?=.*[1-9])(\d+(\.\d{1,3})?|\d+m)", str(value), re.ASCII):
        raise expected("a number of CPUs above zero, such as 8, 0.5 or 500m")
    return str(value)


def _setting(value: Any) -> Any:
    if isinstance(value, bool):
        return "YES" if value else "NO"
    if isinstance(value, list | tuple) and all(isinstance(item, str | int) for item in value):
        value = ",".join(map(str, value))
    # Slurm's own examples quote values; the renderer puts quotes back where they are needed.
    if isinstance(value, str) and len(value) > 1 and value[0] == value[-1] == '"':
        value = value[1:-1]
    if not isinstance(value, str | int | float) or not str(value).strip():
        raise expected("a value, or leave the key out")
    if not str(value).isprintable() or '"' in str(value):
        raise expected("one line without double quotes, which Slurm cannot escape")
    return str(value)


def _split(value: Any) -> Any:
    return [item.strip() for item in value.split(",")] if isinstance(value, str) else value


def _wrap(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _pairs(value: Any) -> Any:
    if isinstance(value, str) and all("=" in item for item in value.split(",")):
        return dict(item.strip().split("=", 1) for item in value.strip('"').split(","))
    return value


def switched(value: Any) -> Any:
    if isinstance(value, bool | str):
        spellings: Json = {"true": {}, "yes": {}, "on": {}, "false": None, "no": None, "off": None}
        return spellings.get(str(value).lower(), value)
    return value


class _OrBoolean:
    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> Any:
        return {"anyOf": [handler(schema), handler({"type": "bool"})]}


class AnyCase(BeforeValidator):
    """Accepts each of a Literal's choices in any letter case."""


def any_case(*choices: str) -> AnyCase:
    spellings = {choice.lower(): choice for choice in choices}
    return AnyCase(lambda value: spellings.get(value.lower(), value) if isinstance(value, str) else value)


CommaList = Annotated[list[T], BeforeValidator(_split, json_schema_input_type=list[str] | str), AlsoAccepts("str")]
"""A list, or its items joined by commas as in slurm.conf."""
OneOrMore = Annotated[list[T], BeforeValidator(_wrap, json_schema_input_type=list[str] | str), AlsoAccepts("str")]
Switch = Annotated[T | None, BeforeValidator(switched), _OrBoolean(), AlsoAccepts("bool")]
"""A feature's settings, or `true` for its defaults, or `false`."""
SettingKey = Annotated[str, matching(r"[A-Za-z]\w*", "a Slurm key, such as MaxJobCount")]

# The library's own code may pass these in any form; validation narrows them.
if TYPE_CHECKING:
    Setting: TypeAlias = str | int | float | bool | list[str]
    Cpus: TypeAlias = int | float | str
    Megabytes: TypeAlias = int | str
    CountOrPercent: TypeAlias = int | str
    Time: TypeAlias = int | str
else:
    Setting = Annotated[
        str,
        BeforeValidator(_setting, json_schema_input_type=str | list[str]),
        AlsoAccepts("float | Sequence[str | int]"),
    ]
    Cpus = Annotated[str, BeforeValidator(_cpus), AlsoAccepts("float")]
    Megabytes = Annotated[
        int, Field(ge=0), BeforeValidator(_megabytes, json_schema_input_type=int | str), AlsoAccepts("str")
    ]
    CountOrPercent = Annotated[
        str, matching(r"[1-9]\d{0,8}|([1-9]\d?|100)%", "a number above 0, or a percentage"), AlsoAccepts("int")
    ]
    Time = Annotated[str, BeforeValidator(_setting, json_schema_input_type=str | list[str]), AlsoAccepts("int")]

Settings = dict[SettingKey, Setting]
Tres = Annotated[
    dict[
        Annotated[str, matching(r"[A-Za-z][\w/:.-]*", "a trackable resource such as cpu, mem or gres/gpu")],
        Annotated[Setting, matching(r"\d*\.?\d+[KMGTPkmgtp]?", "a number, with K, M, G or T for memory")],
    ],
    BeforeValidator(_pairs, json_schema_input_type=dict[str, str] | str),
    AlsoAccepts("str"),
]
"""Amounts of Slurm's trackable resources: a mapping, or `cpu=8,gres/gpu=1`."""


def _check_spans(hostlist: str) -> None:
    for first, last in re.findall(r"(\d+)-(\d+)(?=[\d,-]*\])", hostlist):
        if int(first) > int(last):
            raise ValueError(first)


_SPAN = r"\d{1,9}(-\d{1,9})?"
_HOSTS, _A_HOST_LIST = rf"{WORD}(\[{_SPAN}(,{_SPAN})*\][\w.-]*)*", "Slurm's list of nodes, such as gpu-[0-3],big"
HostList = Annotated[str, matching(rf"{_HOSTS}(,{_HOSTS})*", _A_HOST_LIST), parsed_by(_check_spans, _A_HOST_LIST)]
Moment = Annotated[
    str,
    matching(
        r"\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d)?(Z|[+-]\d\d:\d\d)", "a time with its zone, such as 2030-01-31T02:00:00Z"
    ),
    parsed_by(datetime.fromisoformat, "a date and a time that exist"),
]
