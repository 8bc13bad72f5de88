"""Excel workbooks: the visible sheets, with values as their cells show them."""

import datetime
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import IO, Any
from xml.etree.ElementTree import iterparse

from deskhand.knowledge.readers.content import Content, UnreadableError, visible
from deskhand.knowledge.readers.office import office_file
from deskhand.knowledge.readers.tables import Rows, check_cells, read_sheets

_MAIN = "{http://schemas.openxmlformats.org/spreadsheetml/2006/main}"
_UNIT = re.compile(r'\[\$([^\]-]*)[^\]]*\]|"([^"]*)"|\[[^\]]*\]|[_*].|([€$£¥%])')


def read_xlsx(data: bytes) -> Content:
    from openpyxl.reader.excel import ExcelReader

    sheets: dict[str, Rows] = {}
    cells = 0
    with office_file(data, "XLSX") as file:
        reader: Any = ExcelReader(file, read_only=True, data_only=True, keep_links=False)
        reader.read()
        parts = {sheet.name: relation.target for sheet, relation in reader.parser.find_sheets()}
        for sheet in reader.wb.worksheets:
            if sheet.sheet_state != "visible":
                continue
            # Exporters often declare a wrong size; the cells that are there count.
            sheet.reset_dimensions()
            with reader.archive.open(parts[sheet.title]) as source:
                merges = _scan(source, sheet.title)
            rows = sheets[sheet.title] = []
            for row in sheet.iter_rows():
                cells += len(row) or 1
                check_cells(cells)
                rows.append([_shown(cell.value, cell.number_format) for cell in row])
            for merge in merges:
                cells += _fill_down(rows, merge)
                check_cells(cells)
    return read_sheets(sheets)


def _scan(source: IO[bytes], sheet: str) -> list[str]:
    """The merged ranges. openpyxl's streaming mode reports neither those nor formulas that lack a result."""
    merges = []
    cells = 0
    for _, element in iterparse(source):
        if element.tag == f"{_MAIN}mergeCell":
            merges.append(element.attrib["ref"])
        elif element.tag == f"{_MAIN}c":
            cells += 1
            check_cells(cells)
            has_result = element.findtext(f"{_MAIN}v") or element.get("t") in ("str", "inlineStr")
            if element.find(f"{_MAIN}f") is not None and not has_result:
                raise UnreadableError(
                    f"the formula in {element.get('r')} of sheet {sheet!r} has no saved result; "
                    "open the file in a spreadsheet program and save it"
                )
        elif element.tag == f"{_MAIN}row":
            element.clear()
    return merges


def _fill_down(rows: Rows, merge: str) -> int:
    """Repeat a merged value on each row that it covers. Gives the number of cells spanned."""
    from openpyxl.utils import range_boundaries

    column, top, _, bottom = range_boundaries(merge)
    covered = rows[(top or 1) - 1 : bottom]
    if not column or not covered or len(covered[0]) < column:
        return len(covered)
    check_cells(len(covered) * column)
    for row in covered[1:]:
        if any(row):
            row.extend([""] * (column - len(row)))
            row[column - 1] = covered[0][column - 1]
    return (len(covered) - 1) * column


def _shown(value: object, number_format: str | None) -> str:
    from openpyxl.utils.escape import unescape

    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    if isinstance(value, datetime.time):
        return value.isoformat("seconds").removesuffix(":00")
    if isinstance(value, int | float):
        return _number(value, (number_format or "").split(";")[0])
    return visible(unescape(str(value))).strip()


def _number(value: float, number_format: str) -> str:
    """The number with its format's decimals, leading zeros and unit: 0.15 may be shown as 15%."""
    unit = " ".join(filter(None, ("".join(parts).strip() for parts in _UNIT.findall(number_format))))
    if "%" in re.sub(r'"[^"]*"|\\.', "", number_format):
        value *= 100
    digits = re.fullmatch(r"[^0#?]*[#,]*(0+)(?:\.(0+))?[^0#?,]*", _UNIT.sub("", number_format))
    text = f"{value:.15g}"
    if digits:
        # Spreadsheets round halves up; Python's floats would round 2.5 down.
        rounded = Decimal(text).quantize(Decimal(10) ** -len(digits[2] or ""), ROUND_HALF_UP, Context(prec=400))
        text = f"{rounded:f}".zfill(len(digits[1]))
    return f"{text}%" if unit == "%" else f"{text} {unit}".strip()
