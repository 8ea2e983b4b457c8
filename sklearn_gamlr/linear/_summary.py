"""A few facts and a table, shown as text in a terminal and as HTML in a notebook."""

from html import escape
from typing import Any

import numpy as np

from .._public import public


@public
class Summary:
    """What ``summary()`` returns. Print it, or leave it last in a notebook cell.

    Attributes
    ----------
    title : str
        The heading.
    facts : dict
        Single values, by name.
    table : dict
        Columns, by name, with all their rows. ``pandas.DataFrame(summary.table)`` works.
    max_rows : int or None
        How many rows are shown.
    """

    def __init__(
        self, title: str, facts: dict[str, Any], table: dict[str, Any], max_rows: int | None = None
    ) -> None:
        self.title, self.facts, self.table, self.max_rows = title, facts, table, max_rows

    def __repr__(self) -> str:
        facts = [[name, _text(value)] for name, value in self.facts.items()]
        is_text = [isinstance(column[0], str) for column in self.table.values()]
        lines = [self.title, *_align(facts, [True, True]), "", *_align(self._rows(), is_text)]
        return "\n".join([*lines, *self._footer()])

    def _repr_html_(self) -> str:
        header, *rows = self._rows()
        facts = [_html_row([name, _text(value)], "td") for name, value in self.facts.items()]
        return "".join(
            [
                # Without these classes, Jupyter would typeset names with dollar signs.
                '<div class="tex2jax_ignore mathjax_ignore">',
                f"<p><strong>{escape(self.title)}</strong></p><table>{''.join(facts)}</table>",
                f"<table><thead>{_html_row(header, 'th')}</thead><tbody>",
                *(_html_row(row, "td") for row in rows),
                "</tbody></table>",
                *(f"<p>{line}</p>" for line in self._footer()),
                "</div>",
            ]
        )

    def _rows(self) -> list[list[str]]:
        shown = zip(*(column[: self.max_rows] for column in self.table.values()), strict=True)
        return [list(self.table), *([_text(value) for value in row] for row in shown)]

    def _footer(self) -> list[str]:
        column = next(iter(self.table.values()))
        hidden = len(column) - len(column[: self.max_rows])
        return [f"... and {hidden} more; max_rows=None shows all"] if hidden else []


def _text(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else f"{value:.0f}" if 1e6 <= value < 1e12 else f"{value:.6g}"
    # A name must not break lines, or send commands to the terminal.
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(value))


def _align(rows: list[list[str]], is_text: list[bool]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    layout = "".join(
        f"  {{:{'<' if text else '>'}{width}}}" for text, width in zip(is_text, widths, strict=True)
    )
    return [layout.format(*row).rstrip() for row in rows]


def _html_row(cells: list[str], tag: str) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"
