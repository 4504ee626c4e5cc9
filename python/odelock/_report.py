"""HTML reports, for files and notebooks."""

import functools
import html
from collections.abc import Callable
from typing import Any

from odelock._c import FilePath, call, create, encoded, lib, text
from odelock._struct import Struct


class Report:
    """One HTML page, which is drawn when it is first asked for. A notebook shows it."""

    def __init__(self, page: str | Callable[[], str]) -> None:
        self._page = page

    @functools.cached_property
    def html(self) -> str:
        return self._page if isinstance(self._page, str) else self._page()

    def save(self, path: FilePath) -> None:
        page = self.html.encode()
        call(lib.odl_output_write, encoded(path), page, len(page))

    def _repr_html_(self) -> str:
        # The frame keeps the page's style sheet and the notebook's apart.
        return (
            f'<iframe srcdoc="{html.escape(self.html)}" title="odelock report" '
            'style="width: 100%; height: 48rem; border: 0"></iframe>'
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Report, (self.html,)


class Reported:
    """A result that a notebook shows as its report."""

    report: Report | None

    def _repr_html_(self) -> str | None:
        return self.report._repr_html_() if self.report else None


def draw(function: Callable[..., int], *arguments: object, threads: int | None) -> str:
    """The page of one of the odl_report_...() functions."""
    options = Struct(lib.odl_report_defaults())
    options.fill({"threads": threads})
    report = create("odl_report", function, *arguments, options.pointer)
    return text(lib.odl_report_html(report))
