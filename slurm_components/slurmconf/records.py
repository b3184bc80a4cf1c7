"""A script that brings slurmdbd's QOS, accounts and users to what the stack declares.

Each record's description ends with a list of the fields that the stack set, and each user that it
added carries a comment. So a later run can take back what was removed from the stack, and only that.
"""

import shlex
from graphlib import CycleError, TopologicalSorter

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
}
_ACCOUNT = {"qos": "qos", "default_qos": "defaultqos", "fairshare": "fairshare", "grp_tres": "grptres"}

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


def _settings(args: QosArgs | AccountArgs, table: dict[str, str], late: bool) -> tuple[str, list[str]]:
    fields, settings = [], []
    for field, key in table.items():
        value = getattr(args, field)
        if value is None or value in ({}, []):
            continue
        if isinstance(value, dict):
            fields += [f"{key}:{name.lower()}" for name in sorted(value)]
            value = syntax.amounts({name: amount for name, amount in value.items() if late or "/" not in name})
        else:
            fields.append(key)
        if value != "":
            settings.append(f"{key}={','.join(value) if isinstance(value, list) else value}")
    return " ".join(fields), settings


def _account(name: str, args: AccountArgs, late: bool) -> list[list[str]]:
    if args.qos and not args.default_qos:
        args = args.model_copy(update={"default_qos": args.qos[0]})
    fields, settings = _settings(args, _ACCOUNT, late)
    parent = [args.parent] if args.parent else []
    commands = [
        ["place", name, *parent],
        ["apply", "account", name, args.description or "", fields, *settings],
    ]
    if args.organization:
        commands.append(
            [
                "change",
                "modify",
                "account",
                "where",
                f"name={name}",
                "set",
                f"organization={args.organization}",
            ]
        )
    return [*commands, ["members", name, *args.users, *(["slurm"] if name == "root" else [])]]


def script(site: Site, late: bool) -> str:
    cluster = site.names.cluster_name.lower()
    commands = [["ensure", "cluster", cluster, "cluster"]]
    commands += [["ensure", "qos", name, "name"] for name in site.qos]
    for name, args in site.qos.items():
        fields, settings = _settings(args, _QOS, late)
        flag = f"flags{'+' if args.deny_on_limit else '-'}=DenyOnLimit"
        commands.append(["apply", "qos", name, "", fields, *settings, flag])
    for name in parents_first(site) or []:
        commands += _account(name, site.accounts[name], late)
    if "root" not in site.accounts:
        # The smoke job and the first job run in slurmctld's pod, as its user.
        commands.append(["members", "root", "slurm"])
    last = 'for entry in "${leaving[@]}"; do dismiss $entry; done'
    return _FUNCTIONS + syntax.text([f"cluster={shlex.quote(cluster)}", *map(shlex.join, commands), last])
