"""The TCP connections that pods have accepted, and whether NetworkPolicies admit them. The sandbox enforces none."""

import ipaddress

_LISTENING = "0A"


def _end(text):
    """An address and a port, as /proc/net/tcp writes them."""
    address, port = text.split(":")
    return str(ipaddress.ip_address(bytes.fromhex(address[-8:])[::-1])), int(port, 16)


def accepted(table):
    """Each peer with the port that it reached. A closed connection stays in the table for a minute."""
    rows = [(_end(row[1])[1], _end(row[2])[0], row[3]) for row in map(str.split, table.splitlines()) if row[0] != "sl"]
    listening = {port for port, _, state in rows if state == _LISTENING}
    return {(peer, port) for port, peer, state in rows if port in listening and state != _LISTENING}


def _selects(selector, labels):
    terms = selector.get("matchExpressions", [])
    meets = (labels.get(term["key"]) in term.get("values", filter(None, [labels.get(term["key"])])) for term in terms)
    return selector.get("matchLabels", {}).items() <= labels.items() and all(meets)


def admits(policies, source, target, port):
    """Between pods of one namespace, given by their labels."""
    own = [policy["spec"] for policy in policies if _selects(policy["spec"]["podSelector"], target)]
    return not own or any(
        port in [each["port"] for each in rule.get("ports", [{"port": port}])]
        and any(
            peer.keys() == {"podSelector"} and _selects(peer["podSelector"], source)
            for peer in rule.get("from", [{"podSelector": {}}])
        )
        for spec in own
        for rule in spec["ingress"]
    )
