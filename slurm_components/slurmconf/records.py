"""A script that brings slurmdbd's QOS, accounts and users to what the stack declares.

Each record's description ends with a list of the fields that the stack set, and each user that it
added carries a comment. So a later run can take back what was removed from the stack, and only that.
"""

import shlex
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any

from slurm_components.model.accounting import AccountArgs, QosArgs
from slurm_components.model.site import Site
from slurm_components.slurmconf import syntax

_QOS = {
    "priority": "priority",
    "max_wall": "maxwall",
    "max_jobs_per_user": "maxjobsperuser",
    "max_submit_jobs_per_user": "maxsubmitjobsperuser",
    "max_tres_per_job": "maxtresperjob",
    "max_tres_per_user": "maxtresperuser",
    "max_tres_per_account": "maxtresperaccount",
    "grp_tres": "grptres",
    "preempt": "preempt",
    "grp_tres_mins": "grptresmins",
    "max_tres_mins_per_job": "maxtresminsperjob",
    "usage_factor": "usagefactor",
    "preempt_mode": "preemptmode",
    "grace_time": "gracetime",
}
_ACCOUNT = {
    "qos": "qos",
    "default_qos": "defaultqos",
    "fairshare": "fairshare",
    "grp_tres": "grptres",
    "grp_tres_mins": "grptresmins",
}
TYPED_KEYS = {"qos": _QOS, "accounts": _ACCOUNT}

_FUNCTIONS = r"""#!/bin/bash
set -euo pipefail -o noglob

show() { sacctmgr --noheader --parsable2 show "$@"; }

change() {
    local output
    echo "sacctmgr $*"
    output=$(sacctmgr --immediate "$@" 2>&1) || [[ $output =~ Nothing\ (new\ added|modified|changed) ]] || {
        echo "$output"
        return 1
    }
}

ensure() {
    local found
    found=$(show "$1" "$2" format="$3")
    [[ $found ]] || change add "$1" "$2"
}

# apply KIND NAME DESCRIPTION FIELDS SETTING...
apply() {
    local kind=$1 name=$2 description=$3 fields=$4 where=() old field
    shift 4
    [[ $kind == account ]] && where=(cluster="$cluster")
    old=$(show "$kind" "$name" format=description)
    if [[ $old =~ ^(.*)\ \(declared:(.*)\)$ ]]; then
        old=${BASH_REMATCH[1]}
        for field in ${BASH_REMATCH[2]}; do
            [[ " $fields " == *" $field "* ]] && continue
            case $field in
                *:*) field="${field%%:*}=${field#*:}=-1" ;;
                qos | preempt) field="$field=''" ;;
                priority) field=priority=0 ;;
                fairshare) field=fairshare=1 ;;
                *) field=$field=-1 ;;
            esac
            set -- "$field" "$@"
        done
    fi
    # The list comes first, so that a run that dies in between forgets no field.
    change modify "$kind" where name="$name" set description="${description:-$old} (declared: $fields)"
    (($# == 0)) || change modify "$kind" where name="$name" "${where[@]}" set "$@"
}

# place ACCOUNT [PARENT]
place() {
    local found
    found=$(show association where cluster="$cluster" account="$1" user='' format=account,parentname)
    if [[ -z $found ]]; then
        change add account "$1" cluster="$cluster" parent="${2:-root}"
    elif [[ ${2:-} && ${found#*|} != "$2" ]]; then
        change modify account where name="$1" cluster="$cluster" set parent="$2"
    fi
}

# members ACCOUNT USER...
members() {
    local account=$1 present user
    shift
    present=$(show association where cluster="$cluster" account="$account" format=user,comment)
    for user; do
        grep -qixF -- "$user" <(cut -d'|' -f1 <<<"$present") ||
            change add user "$user" cluster="$cluster" account="$account" comment=declared
    done
    for user in $(sed -n 's/|declared$//p' <<<"$present"); do
        [[ " ${*,,} " == *" ${user,,} "* ]] || leaving+=("$user $account")
    done
}

# Slurm refuses to take away a user's default account while they have another.
dismiss() {
    local user=$1 account=$2 other
    other=$(show association where cluster="$cluster" user="$user" format=account | grep -vxF -m1 "$account" || true)
    if [[ $other && $(show user "$user" where cluster="$cluster" format=defaultaccount) == "$account" ]]; then
        change modify user where name="$user" cluster="$cluster" set defaultaccount="$other"
    fi
    change delete user where name="$user" cluster="$cluster" account="$account"
}

leaving=()
"""

# `apply` takes a field back by setting it to -1. This turns that into what sacctmgr needs for the other fields.
_TAKING_BACK = r"""
sacctmgr() {
    local word item name rest=()
    for word; do
        item=${word#*=} && item=${item%=-1}
        case $word in
            preemptmode=-1) rest+=(preemptmode=cluster) ;;
            flag=*=-1) change modify qos where name="$name" set flags-="$item" || return ;;
            share=*=-1)
                change modify user where name="$item" cluster="$cluster" account="$name" set fairshare=1 || return ;;
            coordinator=*=-1)
                [[ ,$(show account "$name" withcoordinator format=coordinators), != *",$item,"* ]] ||
                    change remove coordinator account="$name" names="$item" || return ;;
            name=*) name=${word#*=} && rest+=("$word") ;;
            *) rest+=("$word") ;;
        esac
    done
    [[ ${rest[-1]} == set ]] || command sacctmgr "${rest[@]}"
}
"""


def parents_first(site: Site) -> list[str] | None:
    """The declared accounts in an order in which they can be added; None if they form a loop."""
    parents = {name: [args.parent] if args.parent else [] for name, args in site.accounts.items()}
    try:
        return [name for name in TopologicalSorter(parents).static_order() if name in site.accounts]
    except CycleError:
        return None


def has_late_limits(site: Site) -> bool:
    """Only slurmctld can register a resource such as gres/gpu, so limits on one follow its start."""
    return script(site, late=True) != script(site, late=False)


def _flags(args: QosArgs) -> list[str]:
    return sorted(filter(None, (syntax.lookup(args.extra, "Flags") or "").lower().split(",")))


def _values(args: QosArgs | AccountArgs, table: dict[str, str]) -> Iterator[tuple[str, Any]]:
    yield from ((key, getattr(args, field)) for field, key in table.items())
    for key, value in sorted(args.extra.items()):
        if key.lower() != "flags":
            pairs = [item.partition("=") for item in str(value).split(",")]
            yield key.lower(), {name: amount for name, _, amount in pairs} if "=" in str(value) else value


def _settings(args: QosArgs | AccountArgs, table: dict[str, str], late: bool) -> tuple[list[str], list[str]]:
    fields, settings = [], []
    for key, value in _values(args, table):
        if value is None or value in ({}, []):
            continue
        if isinstance(value, dict):
            fields += [f"{key}:{name.lower()}" for name in sorted(value)]
            value = syntax.amounts({name: amount for name, amount in value.items() if late or "/" not in name})
        else:
            fields.append(key)
        if value != "":
            settings.append(f"{key}={','.join(value) if isinstance(value, list) else value}")
    return fields, settings


def _qos(name: str, args: QosArgs, late: bool) -> Iterator[list[str]]:
    fields, settings = _settings(args, _QOS, late)
    fields += [f"flag:{flag}" for flag in _flags(args)]
    yield [
        "apply",
        "qos",
        name,
        "",
        " ".join(fields),
        *settings,
        f"flags{'+' if args.deny_on_limit else '-'}=DenyOnLimit",
    ]
    if flags := _flags(args):
        yield ["change", "modify", "qos", "where", f"name={name}", "set", f"flags+={','.join(flags)}"]


def _storable(text: str) -> str:
    """sacctmgr would make a backtick of an apostrophe."""
    return text.replace("'", "\N{RIGHT SINGLE QUOTATION MARK}")


def _account(name: str, args: AccountArgs, cluster: str, late: bool) -> Iterator[list[str]]:
    if args.qos and not args.default_qos:
        args = args.model_copy(update={"default_qos": args.qos[0]})
    fields, settings = _settings(args, _ACCOUNT, late)
    fields += [f"share:{user.lower()}" for user in sorted(args.user_shares)]
    fields += [f"coordinator:{user.lower()}" for user in sorted(args.coordinators)]
    yield ["place", name, *([args.parent] if args.parent else [])]
    yield ["apply", "account", name, _storable(args.description or ""), " ".join(fields), *settings]
    if args.organization:
        yield [
            "change",
            "modify",
            "account",
            "where",
            f"name={name}",
            "set",
            f"organization={_storable(args.organization)}",
        ]
    yield ["members", name, *args.users, *(["slurm"] if name == "root" else [])]
    for user, share in sorted(args.user_shares.items()):
        where = (f"name={user}", f"cluster={cluster}", f"account={name}")
        yield ["change", "modify", "user", "where", *where, "set", f"fairshare={share}"]


def _commands(site: Site, late: bool) -> str:
    cluster = site.names.cluster_name.lower()
    commands = [["ensure", "cluster", cluster, "cluster"]]
    commands += [["ensure", "qos", name, "name"] for name in site.qos]
    for name, qos in site.qos.items():
        commands += _qos(name, qos, late)
    for name in parents_first(site) or []:
        commands += _account(name, site.accounts[name], cluster, late)
    if "root" not in site.accounts:
        # The smoke job and the first job run in slurmctld's pod, as its user.
        commands.append(["members", "root", "slurm"])
    # By now every user exists.
    for name, args in site.accounts.items():
        commands += [["change", "add", "coordinator", f"account={name}", f"names={user}"] for user in args.coordinators]
    last = 'for entry in "${leaving[@]}"; do dismiss $entry; done'
    return syntax.text([f"cluster={shlex.quote(cluster)}", *map(shlex.join, commands), last])


def script(site: Site, late: bool) -> str:
    return _FUNCTIONS + _TAKING_BACK + _commands(site, late)


def identity(site: Site, late: bool) -> str:
    """The part of the script whose change runs the Job again. Users' Jobs are named by its checksum."""
    return _FUNCTIONS + _commands(site, late)
