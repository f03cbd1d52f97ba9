"""Draws the ratios of run.py as an SVG bar chart."""

import statistics

LEFT, UNIT, ROW, TOP = 90, 400, 26, 46  # pixels; UNIT is the fastest peer's time


def draw(ratios):
    """A bar for each row's median, with a line from its lowest ratio to its highest."""
    ratios = {row: each for row, each in ratios.items() if each}
    width = LEFT + UNIT * max([1, *map(max, ratios.values())]) + 60
    bottom = TOP + ROW * len(ratios)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{bottom + 30}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LEFT}" y="24" font-weight="bold">Ambi\'s time over the fastest peer\'s</text>',
        f'<path d="M{LEFT + UNIT} {TOP - 6}V{bottom}" stroke="#888" stroke-dasharray="4"/>',
        f'<text x="{LEFT + UNIT}" y="{bottom + 18}" text-anchor="middle">1.0</text>',
    ]
    for index, (row, each) in enumerate(ratios.items()):
        y, median = TOP + ROW * index, statistics.median(each)
        low, high = (LEFT + UNIT * pick(each) for pick in (min, max))
        colour = "#5b9bd5" if median <= 1 else "#e0795a"
        parts += [
            f'<text x="{LEFT - 8}" y="{y + 14}" text-anchor="end">{row}</text>',
            f'<rect x="{LEFT}" y="{y}" width="{UNIT * median:.0f}" height="18" fill="{colour}"/>',
            f'<path d="M{low:.0f} {y + 9}H{high:.0f}" stroke="#222"/>',
            f'<text x="{LEFT + 6}" y="{y + 14}">{median:.2f}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])
