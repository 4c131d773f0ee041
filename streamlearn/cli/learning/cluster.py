"""The Dask cluster of `--workers` or `--scheduler`. Dask is imported only when one is opened."""

import asyncio
import logging
import signal
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from multiprocessing import resource_tracker
from typing import Any

from streamlearn.cli.errors import CommandError, OptionError, quoted

# Longer suits a slow network, and keeps whoever mistyped an address waiting.
PATIENCE_SECONDS = 5
_LOOPBACK = "127.0.0.1"


@dataclass(frozen=True)
class Cluster:
    """Either so many local workers, or a scheduler's address."""

    workers: int | None
    scheduler: str | None

    @classmethod
    def of(cls, workers: int | None, scheduler: str | None, **others: object) -> "Cluster | None":
        """None if neither was given. `others` are the options that need a single model."""
        if workers is None and scheduler is None:
            return None
        option = "--workers" if scheduler is None else "--scheduler"
        if workers is not None and scheduler is not None:
            raise OptionError("--workers starts a cluster and --scheduler joins one; give only one")
        if workers is not None and workers < 1:
            raise OptionError(f"--workers must be at least 1, not {workers}")
        if scheduler is not None and not scheduler.strip():
            raise OptionError("--scheduler needs an address, such as tcp://HOST:8786")
        for name, given in others.items():
            if given:
                raise OptionError(f"--{name} cannot go with {option}: it needs one running model")
        if not all(map(find_spec, ("dask", "distributed", "pandas"))):
            raise CommandError(f'{option} needs Dask: pip install ".[dask]"')
        return cls(workers, scheduler)

    @contextmanager
    def client(self) -> Iterator[Any]:
        """A local cluster ends with the block. One that was joined is left running."""
        import distributed  # noqa: F401  # It sets its log's level when first imported.

        with ExitStack() as stack:
            # Dask's own accounts of a failure run to pages, and the command gives one line.
            stack.callback(logging.disable, logging.root.manager.disable)
            logging.disable()
            stack.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", module="distributed")
            yield self._start(stack) if self.scheduler is None else _join(self.scheduler, stack)

    def _start(self, stack: ExitStack) -> Any:
        from distributed import Client, LocalCluster

        try:
            with _children_deaf_to_ctrl_c():
                cluster = LocalCluster(
                    n_workers=self.workers,
                    threads_per_worker=1,
                    host=_LOOPBACK,
                    dashboard_address=None,
                    # Even with no dashboard, Dask serves its health checks, by default on 8787.
                    scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},
                    silence_logs=logging.CRITICAL,
                )
                stack.enter_context(cluster)
            return stack.enter_context(Client(cluster, set_as_default=False))
        except (OSError, RuntimeError) as error:
            raise CommandError(f"cannot start the workers: {one_line(error)}") from error


def one_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


async def _greet(address: str) -> None:
    """`Client` would wait for ever on a port that accepts and then says nothing."""
    from distributed.comm import connect
    from distributed.security import Security

    comm = await connect(address, **Security().get_connection_args("client"))
    await comm.close()


def _join(address: str, stack: ExitStack) -> Any:
    from distributed import Client

    where = f"at {quoted(address)}"
    try:
        asyncio.run(asyncio.wait_for(_greet(address), PATIENCE_SECONDS))
        client = Client(address, timeout=PATIENCE_SECONDS, set_as_default=False)
    except OSError as error:
        raise CommandError(f"no scheduler answered {where} within {PATIENCE_SECONDS} s") from error
    except Exception as error:  # Each of Dask's transports refuses an address in its own way.
        raise OptionError(f"cannot join a scheduler {where}: {one_line(error)}") from error
    stack.enter_context(client)
    try:
        client.wait_for_workers(1, timeout=PATIENCE_SECONDS)
    except TimeoutError as error:
        raise CommandError(f"the scheduler {where} has no workers") from error
    return client


@contextmanager
def _children_deaf_to_ctrl_c() -> Iterator[None]:
    """A terminal signals the workers too, but they must live to hand in their models."""
    resource_tracker.ensure_running()  # Starting it later would lift the mask.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
