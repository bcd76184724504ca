"""Draws rates as an SVG bar chart, with a panel and a scale for each workload."""

from html import escape

NAMES_WIDTH, PANEL_WIDTH, LONGEST_BAR, ROW_HEIGHT, TOP = 125, 225, 160, 24, 32


def draw(rates: dict[str, dict[str, float]], loaders: list[str]) -> str:
    """The first loader stands out."""
    width, height = (
        NAMES_WIDTH + PANEL_WIDTH * len(rates),
        TOP + ROW_HEIGHT * len(loaders) + 8,
    )
    parts = [f'<rect width="{width}" height="{height}" fill="white"/>']
    for row, name in enumerate(loaders):
        parts.append(
            _text(
                NAMES_WIDTH - 8, TOP + row * ROW_HEIGHT + 14, name, 'text-anchor="end"'
            )
        )
    for panel, (workload, found) in enumerate(rates.items()):
        left = NAMES_WIDTH + panel * PANEL_WIDTH
        parts.append(
            _text(left, 20, f"{workload}, images a second", 'font-weight="bold"')
        )
        for row, name in enumerate(loaders):
            top, bar = (
                TOP + row * ROW_HEIGHT,
                round(LONGEST_BAR * found.get(name, 0) / max(found.values())),
            )
            colour = "#a8adb4" if row else "#1f6fd0"
            parts.append(
                f'<rect x="{left}" y="{top}" width="{bar}" height="19" '
                f'fill="{colour}"/>'
            )
            parts.append(
                _text(
                    left + bar + 5,
                    top + 14,
                    f"{found[name]:,.0f}" if name in found else "not run",
                )
            )
    start = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
    return "\n".join(
        [f'{start} font-family="sans-serif" font-size="12">', *parts, "</svg>\n"]
    )


def _text(x: int, y: int, text: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}" {style}>{escape(text)}</text>'
