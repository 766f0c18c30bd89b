"""Draws a terminal's output, which it reads on stdin, as an SVG.

With the argument `tour`, it keeps only the day of the tour: every command, and what `status` and `report` print.
"""

import html
import re
import sys
from dataclasses import dataclass, replace

BACKGROUND: str = "#0d1117"
FOREGROUND: str = "#e6edf3"
COLOURS: dict[int, str] = {1: "#ff7b72", 2: "#7ee787", 3: "#e3b341", 5: "#d2a8ff", 6: "#79c0ff"}
LINE_HEIGHT: int = 17
CHARACTER_WIDTH: float = 8.43
MARGIN: int = 12
CODE: re.Pattern[str] = re.compile(r"\x1b\[([0-9;]*)m")


@dataclass(frozen=True)
class Style:
    colour: str = FOREGROUND
    is_bold: bool = False
    is_dim: bool = False
    is_reversed: bool = False

    def after(self, codes: str) -> "Style":
        style = self
        for code in map(int, re.sub(r"38;5;(\d)", r"3\1", codes or "0").split(";")):
            if code == 0:
                style = Style()
            elif code in (1, 2, 7):
                style = replace(style, **{{1: "is_bold", 2: "is_dim", 7: "is_reversed"}[code]: True})
            elif 30 <= code <= 39:
                style = replace(style, colour=COLOURS.get(code - 30, FOREGROUND))
        return style


def day_of_tour(tour: list[str]) -> list[str]:
    lines: list[str] = []
    is_shown = False
    for line in tour[: tour.index("$ cat stock.txt CHANGELOG.md") - 2]:
        if line.startswith(("$ ", "# ")):
            is_shown = line in ("$ git boop status", "$ git boop report")
            lines.append(f"\x1b[{1 if line.startswith('$') else 2}m{line}\x1b[0m")
        elif is_shown:
            lines.append(line)
    return lines


def draw(text: str, style: Style, column: int, row: int) -> str:
    x, y, width = MARGIN + column * CHARACTER_WIDTH, MARGIN + row * LINE_HEIGHT, len(text) * CHARACTER_WIDTH
    bar = f'<rect x="{x:.1f}" y="{y}" width="{width + 0.5:.1f}" height="{LINE_HEIGHT}" fill="{style.colour}"/>'
    looks = f'fill="{BACKGROUND if style.is_reversed else style.colour}"'
    looks += ' font-weight="bold"' * style.is_bold + ' opacity=".6"' * style.is_dim
    # Whatever the reader's font, each run keeps to its columns.
    run = f'<text x="{x:.1f}" y="{y + 13}" textLength="{width:.1f}" {looks}>{html.escape(text)}</text>'
    return bar * style.is_reversed + run * bool(text.strip())


def main() -> None:
    lines = sys.stdin.read().splitlines()
    if sys.argv[1:] == ["tour"]:
        lines = day_of_tour(lines)
    width = round(max(len(CODE.sub("", line)) for line in lines) * CHARACTER_WIDTH) + 2 * MARGIN
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{len(lines) * LINE_HEIGHT + 2 * MARGIN}"')
    print(' font-family="Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="14" xml:space="preserve">')
    print(f'<rect width="100%" height="100%" rx="6" fill="{BACKGROUND}"/>')
    style = Style()
    for row, line in enumerate(lines):
        column = 0
        for index, piece in enumerate(CODE.split(line)):
            if index % 2:
                style = style.after(piece)
            elif piece:
                print(draw(piece, style, column, row), end="")
                column += len(piece)
        print()
    print("</svg>")


main()
