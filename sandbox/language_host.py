"""Runs Python programs for a Pulumi that was built without its own language host.

It ignores `runtime.options`, and puts a traceback around errors other than RunError.
"""

import os
import runpy
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc  # type: ignore[import-untyped]
from pulumi.automation._server import LanguageServer
from pulumi.runtime.proto import language_pb2_grpc


def _program() -> None:
    runpy.run_path("__main__.py", run_name="__main__")


class Host(LanguageServer):
    def Run(self, request: Any, context: Any) -> Any:
        os.chdir(request.info.program_directory)
        sys.path.insert(0, request.info.program_directory)
        request.args[:] = [sys.argv[-1]]  # the engine's address
        return super().Run(request, context)  # type: ignore[no-untyped-call]


if __name__ == "__main__":
    signal.signal(signal.SIGINT, lambda *_: os._exit(0))
    server = grpc.server(ThreadPoolExecutor(4))
    language_pb2_grpc.add_LanguageRuntimeServicer_to_server(Host(_program), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(port, flush=True)
    server.wait_for_termination()
