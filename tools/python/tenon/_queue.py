"""A pool of requests that takes inputs as they come."""

from concurrent.futures import Future
from contextlib import ExitStack
from ctypes import c_size_t, c_void_p
from typing import Self

from tenon import _futures
from tenon import _library as library
from tenon._arrays import in_order
from tenon._bindings import OutputReader, Outputs
from tenon._device_tensor import lent
from tenon._library import Error, Status
from tenon._network import Ports
from tenon._request import Input


class Queue(library.Handle):
    """Runs several inferences at once. Any number of threads may use it.

    ExecutableNetwork.create_queue makes one. The end of a `with` block waits for all submissions.
    """

    def __init__(self, executable: library.Handle, ports: Ports, request_count: int) -> None:
        count = c_size_t(request_count)
        super().__init__(
            "queue", library.make("queue_create", executable, count, _futures.CALLBACK)
        )
        self.request_count: int = library.query("queue_request_count", self)
        self._inputs = ports.inputs
        self._defaults = ports.defaults
        self._reader = OutputReader(dict(enumerate(ports.outputs)))

    def submit(self, *inputs: Input, timeout: float | None = None) -> Future[Outputs]:
        """Waits for a free request, copies the inputs into it, and returns the outputs' future.

        If the queue is still full after `timeout` seconds, this raises Status.TIMED_OUT.
        """
        items = in_order([port.name for port in self._inputs], inputs, self._defaults)
        with ExitStack() as stack:
            tensors = [
                None
                if item is None and port.name in self._defaults
                else stack.enter_context(lent(item, port.type_number, port.name))
                for item, port in zip(items, self._inputs, strict=True)
            ]
            listed = (c_void_p * len(tensors))(*tensors), c_size_t(len(tensors))
            limit = library.milliseconds(timeout)
            return _futures.submit(
                lambda key: library.call("queue_submit", self, *listed, key, limit),
                self._finish,
                self.cancel,
            )

    def _finish(self, request: c_void_p, failure: Error | None) -> Outputs:
        if failure is not None:
            raise failure
        return self._reader.read(request)

    async def infer_async(self, *inputs: Input) -> Outputs:
        """Runs an inference while the event loop goes on, even when the queue is full."""
        import asyncio  # It is slow to import, and whoever awaits has done that.

        try:
            future = self.submit(*inputs, timeout=0)
        except Error as error:
            if error.status != Status.TIMED_OUT:
                raise
            future = await asyncio.to_thread(self.submit, *inputs)
        return await asyncio.wrap_future(future)

    def wait_all(self, timeout: float | None = None) -> None:
        """Waits for all submissions and their callbacks. Raises the first failure among them."""
        library.call("queue_wait_all", self, library.milliseconds(timeout))

    def cancel(self) -> None:
        """Asks every inference that is under way to end early."""
        library.call("queue_cancel", self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if kind is None:
            self.wait_all()
        else:
            self.cancel()
            library.query("queue_wait_all", self, library.milliseconds(None))
