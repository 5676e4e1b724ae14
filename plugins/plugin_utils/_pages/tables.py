# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""A summary's table as a page shows it. A column that no row fills is left out."""

from __future__ import annotations

from ...module_utils._analysis.tables.registry import METRIC_TABLES
from ...module_utils._typing import Json
from .._figures.tables import Table
from .._runs.wording import amount, short_name

_TOP_ROWS = 6
# With more columns, a table needs the page's whole width.
_BESIDE_ANOTHER = 4


def table_view(table: Table, most_rows: int) -> Json:
    is_ranked, key = table.kind not in METRIC_TABLES, table.columns[0].key
    rows = sorted(table.rows, key=lambda row: -row[key]) if is_ranked else table.rows
    columns = [column for column in table.columns if any(row.get(column.key) is not None for row in rows)]
    shown = [
        {
            "short": short_name(table.kind, row["name"]),
            "name": row["name"],
            "note": "loading" if row.get("loading") else row.get("module"),
            "kernels": row.get("kernels", []),
            "share": row[key] / (rows[0][key] or 1) if is_ranked else None,
            "cells": [amount(row.get(column.key), row.get("unit", column.unit)) for column in columns],
        }
        for row in rows[: max(most_rows, _TOP_ROWS)]
    ]
    rest = rows[_TOP_ROWS:]
    # Ranges lie within each other, so their times do not add up.
    adds_up = is_ranked and table.kind != "nvtx" and not table.unstored
    return {
        "kind": table.kind,
        "title": table.title,
        "columns": [column.title for column in columns],
        "wide": len(columns) > _BESIDE_ANOTHER or table.kind == "layers",
        "top": shown[:_TOP_ROWS],
        "folded": shown[_TOP_ROWS:],
        "more": len(rest) + table.unstored,
        "more_total": amount(sum(row[key] for row in rest), columns[0].unit) if adds_up else "",
        "unlisted": len(rows) - len(shown) + table.unstored,
    }
