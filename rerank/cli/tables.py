"""A table of results, for the terminal or as CSV, Markdown or LaTeX."""

import csv
import io
import re
from dataclasses import dataclass
from typing import Annotated, Literal

from rerank.cli import display
from rerank.cli.options import option
from rerank.formats.spelling import as_text_cell

Style = Literal["table", "json", "csv", "markdown", "latex"]
StyleName = Annotated[
    Style, option("Output", "table, json, csv, markdown or latex.", "STYLE", "--as")
]

_LATEX = {mark: "\\" + mark for mark in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "±": r"$\pm$",
}


@dataclass(frozen=True)
class Figure:
    """A number, which may be the best of its column and may have a margin of error."""

    value: float
    best: bool = False
    margin: float | None = None

    def shown(self, bold: str = "{}", gap: str = " ") -> str:
        number = f"{self.value:.0e}" if 0 < self.value < 5e-5 else f"{self.value:.4f}"
        margin = "" if self.margin is None else f"{gap}±{self.margin:.4f}"
        return (bold.replace("{}", number, 1) if self.best else number) + margin


Cell = str | Figure


@dataclass(frozen=True)
class Table:
    headings: list[str]
    rows: list[list[Cell]]

    def show(self, style: Style = "table", *, stderr: bool = False) -> None:
        if style == "table":
            display.console(stderr=stderr).print(self._for_terminal())
        else:
            display.notes([])
            display.echo(
                {"csv": self._csv, "markdown": self._markdown, "latex": self._latex}[style]()
            )

    @property
    def _all(self) -> list[list[Cell]]:
        """The headings and the rows, fit to print."""
        rows: list[list[Cell]] = [[*self.headings], *self.rows]
        return [[display.printable(c) if isinstance(c, str) else c for c in row] for row in rows]

    @property
    def _numeric(self) -> list[bool]:
        return [isinstance(cell, Figure) for cell in self.rows[0]]

    def _for_terminal(self) -> object:
        from rich.text import Text

        grid = display.table(*self.headings)
        # Margins go below their figures where several would not fit side by side.
        margins = sum(isinstance(cell, Figure) and cell.margin is not None for cell in self.rows[0])
        words = max(sum(len(cell) for cell in row if isinstance(cell, str)) for row in self.rows)
        gap = "\n" if margins > 2 or (len(self.headings) > 5 and words > 42) else " "
        for column, numeric in zip(grid.columns, self._numeric, strict=True):
            column.justify, column.no_wrap = (
                "right" if numeric else "left",
                numeric and len(self.headings) < 7,
            )

        def drawn(cell: Cell) -> Text:
            if isinstance(cell, str):
                return Text(cell)
            text = Text(cell.shown("*{}", gap), "bold" if cell.best else "")
            text.highlight_regex("±.*", "dim not bold")
            return text

        for row in self._all[1:]:
            grid.add_row(*map(drawn, row))
        return grid

    def _csv(self) -> str:
        text = io.StringIO()
        rows = (
            [c.value if isinstance(c, Figure) else as_text_cell(c) for c in row]
            for row in self._all
        )
        csv.writer(text, lineterminator="\n").writerows(rows)
        return text.getvalue().removesuffix("\n")

    def _markdown(self) -> str:
        def cell(value: Cell) -> str:
            return (
                value.shown("**{}**")
                if isinstance(value, Figure)
                else re.sub(r"([\\`*_<>&|\[\]~$])", r"\\\1", value)
            )

        rule = ["---:" if numeric else "---" for numeric in self._numeric]
        rows = [list(map(cell, row)) for row in self._all]
        rows.insert(1, rule)
        return "\n".join(f"| {' | '.join(row)} |" for row in rows) + "\n"

    def _latex(self) -> str:
        def cell(value: Cell) -> str:
            if isinstance(value, Figure):
                return value.shown(r"\textbf{{}}").replace("±", _LATEX["±"])
            return "".join(_LATEX.get(mark, mark) for mark in value)

        head, *body = (" & ".join(map(cell, row)) + r" \\" for row in self._all)
        columns = "".join("r" if numeric else "l" for numeric in self._numeric)
        return "\n".join(
            [
                rf"\begin{{tabular}}{{{columns}}}",
                r"\hline",
                head,
                r"\hline",
                *body,
                r"\hline",
                "\\end{tabular}\n",
            ]
        )
