"""Reading an extract's files. Text stays as typed; nothing is guessed about its values."""

import datetime
import glob
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from wardhouse import sql
from wardhouse.errors import StudyError, nearest
from wardhouse.names import folded
from wardhouse.readers import delimited, header
from wardhouse.readers.header import unreadable
from wardhouse.spec.extract import Extract


def find(pattern: str, project: Path) -> list[Path]:
    """The files that a path or glob names, in order of name."""
    path = Path(pattern).expanduser()
    if (project / path).is_file():
        return [project / path]
    found = [project / name for name in glob.glob(str(path), root_dir=project, recursive=True)]
    # `~$` starts the name of the lock file that Excel keeps beside an open workbook.
    files = sorted(file for file in found if file.is_file() and not file.name.startswith("~$"))
    if not files:
        raise unreadable(f"no file matches `{pattern}`. Correct `extract.path`, or deliver it.")
    return files


def select(cursor: duckdb.DuckDBPyConnection, paths: list[Path], settings: Extract) -> str:
    """A query, valid on this cursor, for the files one after another.

    Only columns that every file has are kept: one that is absent must not pass for missing values.
    """
    sources = {}
    for path in paths:
        try:
            source = _source(cursor, path, settings)
            sources[source] = cursor.sql(f"from {source}").columns
        except StudyError as error:
            raise unreadable(f"{path.name}: {error}") from None
        except PermissionError:
            raise unreadable(f"{path.name}: this user may not read it.") from None
        except Exception:
            # Each format's library has its own errors, and their text may quote the data.
            kind = path.suffix.lstrip(".") or "CSV"
            raise unreadable(
                f"{path.name}: it is damaged, locked or not in {kind} format. Export it again."
            ) from None
    spellings = [{folded(name): name for name in names} for names in sources.values()]
    shared = [key for key in spellings[0] if all(key in own for own in spellings)]
    if not shared:
        raise unreadable(f"the {len(paths)} files have no column in common. Narrow `extract.path`.")
    return " union all ".join(
        f"select {', '.join(sql.identifier(own[key]) for key in shared)} from {source}"
        for source, own in zip(sources, spellings, strict=True)
    )


def end_in_line_breaks(paths: list[Path]) -> bool | None:
    """Whether each text file does. One that was cut inside its last field shows nothing else."""
    endings = []
    for path in (own for own in paths if own.suffix.lower() not in (".parquet", *READERS)):
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - 4))
            endings.append(file.read().rstrip(b"\0\x1a").endswith((b"\n", b"\r")))
    return all(endings) if endings else None


def _source(cursor: duckdb.DuckDBPyConnection, path: Path, settings: Extract) -> str:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        return sql.read_parquet([path])
    name = sql.identifier(f"file {path}")
    cursor.register(f"file {path}", READERS.get(suffix, delimited.read)(path, settings))
    return name


def _read_workbook(path: Path, settings: Extract) -> pa.Table:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with CalamineWorkbook.from_path(path) as book:
        if settings.sheet and settings.sheet not in book.sheet_names:
            hint = nearest(settings.sheet, book.sheet_names)
            raise unreadable(f"it has no sheet `{settings.sheet}`.{hint}")
        visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets = [
            book.get_sheet_by_name(n, load_merged_cells=True)
            for n in ([settings.sheet] if settings.sheet else visible)
        ]
    sheets.sort(key=lambda sheet: -sheet.height * sheet.width)
    if not sheets or not sheets[0].height:
        raise unreadable("the sheet is empty. Export it again.")
    # A cover or a few notes are passed over, but not a second table.
    tables = [
        s.name
        for s in sheets
        if s.width >= min(3, sheets[0].width) and s.height >= min(10, sheets[0].height)
    ]
    if len(tables) > 1:
        raise unreadable(
            f"the sheets {', '.join(f'`{name}`' for name in tables)} each hold a table. "
            "Name the one to read in `extract.sheet`."
        )
    rows = [
        [_cell_text(cell) for cell in row] for row in sheets[0].to_python(skip_empty_area=False)
    ]
    top = (
        header.find_header(rows[: header.SEARCHED_ROWS]) if settings.skip is None else settings.skip
    )
    if top >= len(rows):
        raise unreadable(f"it has no row after the {top} that `extract.skip` passes over.")
    # Merged cells show one value in every row they span, and store it in the first.
    for (first, column), (last, _) in sheets[0].merged_cell_ranges or []:
        for row in rows[first + 1 : last + 1]:
            if column < len(row):
                row[column] = rows[first][column]
    body = [pa.array([row[j] for row in rows[top + 1 :]], pa.string()) for j in range(len(rows[0]))]
    return header.named(rows[top], pa.table(body, names=[str(j) for j in range(len(body))]))


def _cell_text(cell: Any) -> str:
    if isinstance(cell, float):
        # A spreadsheet shows 15 digits; any beyond are the noise of its arithmetic.
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e16 else f"{cell:.15g}"
    if isinstance(cell, bool):
        return str(cell).upper()
    return cell.isoformat(" ") if isinstance(cell, datetime.datetime) else str(cell)


def _statistical(reader: str) -> Callable[[Path, Extract], pa.Table]:
    """SAS, SPSS or Stata. Declared missing codes become null, and labelled codes their labels."""

    def read(path: Path, settings: Extract) -> pa.Table:
        import pyreadstat

        frame, meta = getattr(pyreadstat, reader)(str(path), encoding=settings.encoding)
        header.check_width(frame.shape[1])
        for name, labels in meta.variable_value_labels.items():
            text = {
                code: labels.get(code, _cell_text(code)) for code in frame[name].dropna().unique()
            }
            frame[name] = frame[name].map(text).astype("str")
        table = pa.Table.from_pandas(frame, preserve_index=False)
        return table.rename_columns(header.distinct(table.column_names))

    return read


READERS: dict[str, Callable[[Path, Extract], pa.Table]] = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], _read_workbook),
    ".xpt": _statistical("read_xport"),
    ".sas7bdat": _statistical("read_sas7bdat"),
    ".sav": _statistical("read_sav"),
    ".zsav": _statistical("read_sav"),
    ".dta": _statistical("read_dta"),
}
