"""Puts a new REST token into a Secret. Arguments: the Secret, the user, and the token's lifetime in seconds."""

import subprocess
import sys

from . import kubernetes_api


def main(secret: str, user: str, seconds: str) -> None:
    printed = subprocess.check_output(["scontrol", "token", f"username={user}", f"lifespan={seconds}"], text=True)
    key, _, token = printed.strip().partition("=")
    kubernetes_api.request("api/v1", f"secrets/{secret}", "PATCH", {"stringData": {key: token}})


if __name__ == "__main__":
    main(*sys.argv[1:])
