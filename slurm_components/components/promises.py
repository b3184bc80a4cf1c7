"""The values that a component hands out before it has them."""

import asyncio
from typing import Any

import pulumi


class Promise(asyncio.Future[Any]):
    has_value = False

    def keep(self, value: Any) -> None:
        """A resource is handed out only once it is registered. Until then an error can still break a circle here."""
        self.has_value = True
        if not isinstance(value, pulumi.Resource):
            self.set_result(value)
            return

        def hand_out(registration: asyncio.Future[Any]) -> None:
            if not registration.cancelled() and (error := registration.exception()):
                self.fail(error)
            elif not self.done():
                self.set_result(value)

        asyncio.ensure_future(value.urn.future()).add_done_callback(hand_out)

    def fail(self, error: BaseException) -> None:
        if not self.done():
            self.set_exception(error)
