"""The one table reader: delimited text, or a worksheet, as rows with their line numbers."""

from __future__ import annotations

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import pandas as pd
from charset_normalizer import from_bytes

from taxodyn.errors import InputError
from taxodyn.readers import limits
from taxodyn.readers.files import File
from taxodyn.study import cells
from taxodyn.study.tables import Table, composed
from taxodyn.study.wording import counted, listed, quoted

_DELIMITERS = "\t;,| "
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_LOOKAHEAD = 60


@dataclass(frozen=True)
class Sheet:
    """Rows that are not blank, kept as text until needed: most of a count table is never split."""

    source: str
    records: list[str]
    lines: list[int]
    delimiter: str
    notes: tuple[str, ...] = ()

    @classmethod
    def of_text(cls, file: File) -> Sheet:
        """Decode a text file and find its delimiter."""
        text = _decoded(file.take())
        if "\0" in text:
            raise InputError(
                f"{file.name}: this is neither text nor a format that taxodyn reads (BIOM, .qza, Excel, "
                ".rds, .rda). Export it as tab-separated UTF-8 text."
            )
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        records = text.rstrip("\x1a").split("\n", limits.ROWS + 1)
        limits.require_shape(file.name, rows=len(records) - 1)
        if declared := re.fullmatch(r'"?sep=(.)"?\s*', records[0]):
            records[0] = ""
        delimiter = declared[1] if declared else _delimiter(file.name, records)
        numbered = _joined(file.name, records, delimiter) if '"' in text else enumerate(records, 1)
        return cls._without_blanks(file.name, numbered, delimiter)

    @classmethod
    def of_rows(cls, source: str, rows: Iterable[Sequence[str]]) -> Sheet:
        """From a worksheet's cells."""
        return cls._without_blanks(source, enumerate(map(_record, rows), 1), "\t")

    @classmethod
    def _without_blanks(cls, source: str, numbered: Iterable[tuple[int, str]], delimiter: str) -> Sheet:
        filled = re.compile(rf'[^\s"{re.escape(delimiter)}]').search
        kept = {line: record for line, record in numbered if record[:1].isalnum() or filled(record)}
        if not kept:
            raise InputError(f"{source}: the file is empty. Export the table again.")
        return cls(source, list(kept.values()), list(kept), delimiter)

    def __len__(self) -> int:
        return len(self.records)

    def row(self, at: int) -> list[str]:
        """One row's cells, stripped."""
        return list(map(str.strip, _split(self.records[at], self.delimiter)))

    def header_at(self) -> int:
        """The first row that is as wide as the table, and so is no title or comment."""
        rows = [self.row(at) for at in range(min(len(self), self._rows_to_sample()))]
        filled = [sum(map(bool, row)) for row in rows]
        body = [
            count for row, count in zip(rows, filled, strict=True) if not row[0].startswith("#")
        ] or filled
        usual = sorted(body)[len(body) * 3 // 4]
        for at, row in enumerate(rows[:-1]):
            if is_comment(row) and (is_comment(rows[at + 1]) or _extent(row) != _extent(rows[at + 1])):
                continue
            if row[0].startswith("#") and rows[at + 1][0].startswith("#") and filled[at] < filled[at + 1]:
                continue
            names_groups = 2 * filled[at] <= filled[at + 1] and not re.search("[0-9]", self.records[at + 1])
            if names_groups and len(row) >= len(rows[at + 1]) > 2:
                continue
            spans = _extent(row) >= _extent(rows[at + 1]) - 1 or filled[at] >= usual - 1
            # With two columns, a title is as wide as R's header, which is one cell short.
            lone = filled[at] == 1 and len(row) >= len(rows[at + 1]) and _extent(row) == 1
            heads_numbers = usual == 2 and cells.number(rows[at + 1][-1]) is not None and not lone
            if spans and (filled[at] >= max(2, usual / 2) or usual == 1 or heads_numbers):
                return at
        return 0

    def _rows_to_sample(self) -> int:
        comments = next((at for at, record in enumerate(self.records) if not record.startswith("#")), 0)
        return comments + (25 if len(self.records[-1]) < 2000 else 8)

    def from_row(self, at: int) -> Sheet:
        """Without the titles and comments above row `at`."""
        titles = [
            line for line, record in zip(self.lines[:at], self.records, strict=False) if record[0] != "#"
        ]
        notes = (f"{self.source}: passed over line {listed(titles)}, above the header.",) if titles else ()
        return replace(self, records=self.records[at:], lines=self.lines[at:], notes=self.notes + notes)

    def table(self) -> Table:
        """The header and the rows beneath it, as text."""
        sheet = self.from_row(self.header_at())
        header = [" ".join(name.split()) for name in sheet.row(0)]
        limits.require_shape(self.source, columns=len(header), text_cells=len(header) * len(sheet))
        labels: set[str] = set()
        passed, types = [], []
        for at in (
            at for at, record in enumerate(sheet.records) if "#" in record and at and "#" in record[:3]
        ):
            row = sheet.row(at)
            if row[0].lower() in ("#q2:types", "#sk:types"):
                types.append(at)
                labels = {
                    name for name, kind in zip(header, row, strict=False) if kind.lower() == "categorical"
                }
            elif row[0].startswith("#") and (header[0][:1] == "#" or not any(row[1:])):
                passed.append(at)
        body, notes = sheet.body(passed, types)
        header, columns = sheet._columns(header, body)
        table = Table.of_columns(self.source, header, columns, [sheet.lines[at] for at in body])
        return replace(table, labels=frozenset(labels), notes=notes, has_semicolons=self.delimiter == ";")

    def body(self, comments: Sequence[int], used: Sequence[int] = ()) -> tuple[list[int], tuple[str, ...]]:
        """The rows of data, given the comments and the rows put to other use; and the notes on the rest."""
        header = self.records[0]
        passed = {*comments, *(at for at, record in enumerate(self.records) if record == header and at)}
        gone = passed.union(used)
        body = [at for at in range(1, len(self)) if at not in gone]
        while len(body) > 1 and len(self.row(0)) > 2 and is_footnote(self.row(body[-1])):
            passed.add(body.pop())
        if len(body) > 1 and is_units_row(self.row(body[0])):
            passed.add(body.pop(0))
        lines = listed(self.lines[at] for at in sorted(passed))
        note = f"{self.source}: passed over line {lines} (comment, units or repeated header)."
        return body, self.notes + (note,) * bool(passed)

    def _columns(self, header: list[str], body: list[int]) -> tuple[list[str], Iterable[Sequence[str]]]:
        records, width = [self.records[at] for at in body], len(header)
        whole = "\n".join(records)
        cuts = set(map(str.count, records, itertools.repeat(self.delimiter)))
        if cuts == {width - 1} and self.delimiter in "\t;,|" and not any(mark in whole for mark in '"\r'):
            plain = pd.read_csv(
                io.BytesIO(whole.encode()), sep=self.delimiter, header=None, dtype=object, na_filter=False
            )
            columns = [column.to_numpy() for _, column in plain.items()]
            padded = " " in whole or not whole.isascii() or (self.delimiter != "\t" and "\t" in whole)
            return header, [list(map(str.strip, column)) for column in columns] if padded else columns
        rows = [self.row(at) for at in body]
        if rows and all(len(row) == width + 1 for row in rows) and any(row[-1] for row in rows):
            header, width = ["", *header], width + 1  # R writes no header above its row names.
        for at, row in zip(body, rows, strict=True):
            if any(row[width:]):
                raise InputError(self.uneven(self.lines[at], _extent(row), width))
            row[width:] = [""] * (width - len(row))
        return header, zip(*rows, strict=True) if rows else [()] * width

    def uneven(self, line: int, found: int, expected: int) -> str:
        """The refusal of a row whose cells do not line up with the header."""
        return (
            f"{self.source}, line {line}: the row has {counted(found, 'cell')}, not {expected:,}. "
            f"Look for a lost or extra cell, or a {quoted(self.delimiter)} in a cell that is not in quotes."
        )


def is_comment(row: Sequence[str]) -> bool:
    """Whether a row is a comment. Headers such as ``#OTU ID`` and ``# Sample ID`` are not."""
    return row[0].startswith("#") and (not any(row[1:]) or row[0].count(" ") > 2)


def is_footnote(row: Sequence[str]) -> bool:
    """Whether a row is only a remark, in its first cell."""
    return not any(row[1:]) and (" " in row[0] or row[0].startswith(("#", "*")))


def is_units_row(row: Sequence[str]) -> bool:
    """Whether a row has no identifier, and only dashes or units in brackets."""
    return not row[0] and all(re.fullmatch(r"\(.*\)|\[.*\]|-?", cell) for cell in row)


def _decoded(data: bytes) -> str:
    """The text, or a NUL if the bytes are none."""
    # Judged on one byte, the first encoding that fits wins. On more, UTF-8 Chinese can lose to cp1252.
    found = from_bytes(data, steps=1, chunk_size=1, threshold=1.0, cp_isolation=_ENCODINGS).best()
    return "\0" if found is None else composed(str(found))


def _extent(row: Sequence[str]) -> int:
    return next((at + 1 for at in range(len(row) - 1, -1, -1) if row[at]), 0)


def _record(row: Sequence[str]) -> str:
    record = "\t".join(row)
    if '"' in record or "\n" in record or record.count("\t") >= len(row):
        return "\t".join('"' + cell.replace('"', '""') + '"' for cell in row)
    return record


def _split(record: str, delimiter: str) -> list[str]:
    if '"' not in record:
        return record.split(delimiter) if delimiter != " " else record.split()
    record = record.strip(" ") if delimiter == " " else record
    return next(csv.reader([record], delimiter=delimiter, skipinitialspace=True))


def _delimiter(source: str, records: list[str]) -> str:
    """The delimiter that cuts the most rows to one width, the header's included."""
    filled = (record for record in records if record.strip() and not record.startswith("# "))
    sample = [record for record, _ in zip(filled, range(_LOOKAHEAD), strict=False)]
    sample = sample[:12] if sum(map(len, sample)) > 20_000 else sample
    unquoted = [
        "x".join(record.split('"')[::2]) if record.count('"') % 2 == 0 else record for record in sample
    ]
    scores = {}
    for delimiter in _DELIMITERS:
        cuts = [len(text.split()) - 1 if delimiter == " " else text.count(delimiter) for text in unquoted]
        limits.require_shape(source, columns=max(cuts, default=0))
        if widths := Counter(filter(None, cuts)):
            width = max(widths, key=lambda width: (widths[width], width))
            scores[delimiter] = widths[width] + (next(filter(None, cuts)) == width - 1)
            # A tab is hardly ever part of a cell, so rows of unequal length say nothing against it.
            if delimiter == "\t" and 2 * widths.total() > len(sample):
                return delimiter
            if delimiter in "| " and any(2 * scores.get(usual, 0) > len(sample) for usual in ";,"):
                scores[delimiter] = min(scores[delimiter], 0 if delimiter == " " else scores[delimiter] - 1)
    return max(scores, key=lambda delimiter: scores[delimiter], default="\t")


def _joined(source: str, records: list[str], delimiter: str) -> Iterator[tuple[int, str]]:
    """Number the records, joining those in which a quoted cell runs over several lines."""
    mark = re.escape(delimiter)
    opens = re.compile(rf'(?:(?: *+"(?:[^"]|"")*+"[^{mark}]*+|(?! *")[^{mark}]*+){mark})*+ *"(?:[^"]|"")*+\Z')
    numbered = enumerate(records, 1)
    for line, record in numbered:
        parts = [record]
        if record.count('"') % 2 and not record.startswith("#") and opens.match(record):
            for _, more in numbered:
                parts.append(more)
                if more.count('"') % 2:
                    break
            else:
                raise InputError(f'{source}, line {line}: a quote (") is opened and never closed. Remove it.')
        yield line, "\n".join(parts)
