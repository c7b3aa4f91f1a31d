"""Tables for Jupyter."""

import html
from collections.abc import Iterable, Sequence


def html_table(caption: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(cells: Sequence[object], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    body = "".join(line(row, "td") for row in rows)
    table = f"<table><thead>{line(header, 'th')}</thead><tbody>{body}</tbody></table>" if body else ""
    return f"<p><strong>{html.escape(caption)}</strong></p>{table}"
