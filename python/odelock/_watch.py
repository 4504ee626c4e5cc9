"""Python functions that the library calls back: progress, and the exceptions that they raise."""

from collections.abc import Callable
from types import TracebackType
from typing import Self, TypeAlias

from odelock._c import CData, ffi
from odelock._records import Progress
from odelock._struct import read

OnProgress: TypeAlias = Callable[[Progress], object] | None


class Watch:
    """Surrounds a call that takes a monitor. An exception in a callback stops the work, and is
    raised once the library has returned."""

    def __init__(self, monitor: CData, progress: OnProgress) -> None:
        self._monitor = monitor
        self._progress = progress
        self._told: tuple[str, int] | None = None
        self._callbacks: list[CData] = []
        self._raised: BaseException | None = None

    def callback(self, function_type: CData, function: Callable[..., None]) -> CData:
        """A C function that returns false once any of this watch's has raised an exception."""

        def run(*arguments: object) -> bool:
            if self._raised is None:
                function(*arguments)
            return self._raised is None

        def catch(_kind: object, raised: BaseException, trace: TracebackType | None) -> None:
            self._raised = raised.with_traceback(trace)

        self._callbacks.append(ffi.callback(function_type, run, error=False, onerror=catch))
        return self._callbacks[-1]

    def _report(self, progress: CData, _user: CData) -> None:
        """The library repeats itself while it has no news, and begins with none."""
        news = read(Progress, progress)
        if self._progress and (news.done or news.total) and (news.stage, news.done) != self._told:
            self._told = news.stage, news.done
            self._progress(news)

    def __enter__(self) -> Self:
        # A monitor takes the GIL, so there is none where it would have nothing to do.
        if self._progress:
            self._monitor.report = self.callback(ffi.typeof(self._monitor.report), self._report)
        return self

    def __exit__(self, *_failure: object) -> None:
        self._monitor.report = ffi.NULL
        self._callbacks.clear()
        if self._raised is not None:
            # What the library says of being stopped is no news.
            raise self._raised from self._raised.__cause__
