"""A client that runs each task at once, so that a long run costs no messages between processes."""

from concurrent.futures import Future

import dask


def _value(argument):
    if isinstance(argument, list):
        return [*map(_value, argument)]
    return argument.result() if isinstance(argument, Future) else argument


def _done(value):
    (future := Future()).set_result(value)
    return future


class InlineClient:
    status = "running"

    def __init__(self, n_workers):
        self._workers = {f"worker {number}": 1 for number in range(n_workers)}

    def nthreads(self):
        return self._workers

    def wait_for_workers(self, _):
        pass

    def submit(self, function, *arguments, **_):
        return _done(function(*map(_value, arguments)))

    def compute(self, calls):
        return [*map(_done, dask.compute(*calls, scheduler="sync"))]

    def gather(self, futures):
        return _value(futures)

    def run(self, function, *arguments):
        return dict.fromkeys(self._workers, function(*arguments))
