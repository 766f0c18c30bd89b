"""Draws the tour's day as an SVG: every command, and what `status` and `report` print. Reads the tour on stdin."""

import html
import re
import sys

COLOURS: dict[str, str] = {"2": "#8b949e", "31": "#ff7b72", "32": "#7ee787", "33": "#e3b341", "36": "#79c0ff"}
LINE_HEIGHT: int = 19
CHARACTER_WIDTH: float = 8.45
STYLE: re.Pattern[str] = re.compile(r"\x1b\[([0-9;]*)m")


def excerpt(tour: list[str]) -> list[str]:
    lines: list[str] = []
    is_shown = False
    for line in tour[: tour.index("$ cat stock.txt CHANGELOG.md") - 2]:
        if line.startswith(("$ ", "# ")):
            is_shown = line in ("$ git boop status", "$ git boop report")
            lines.append(line)
        elif is_shown:
            lines.append(line)
    return lines


def spans(line: str) -> str:
    if line.startswith(("$", "#")):
        line = ("\x1b[1m" if line.startswith("$") else "\x1b[2m") + line
    pieces = ["0", *STYLE.split(line)]
    drawn = ""
    for code, text in zip(pieces[::2], pieces[1::2]):
        weight = ' font-weight="bold"' if code == "1" else ""
        if text:
            drawn += f'<tspan fill="{COLOURS.get(code, "#e6edf3")}"{weight}>{html.escape(text)}</tspan>'
    return drawn


def main() -> None:
    lines = excerpt(sys.stdin.read().splitlines())
    width = round(max(len(STYLE.sub("", line)) for line in lines) * CHARACTER_WIDTH) + 32
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{len(lines) * LINE_HEIGHT + 28}"')
    print(' font-family="Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="14">')
    print('<rect width="100%" height="100%" rx="6" fill="#0d1117"/>')
    for number, line in enumerate(lines, 1):
        print(f'<text x="16" y="{number * LINE_HEIGHT + 9}" xml:space="preserve">{spans(line)}</text>')
    print("</svg>")


main()
