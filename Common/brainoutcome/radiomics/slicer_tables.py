"""SlicerRadiomics' tables, which have a row a feature and a column a segment, turned into rows of a cohort."""

from collections.abc import Mapping

from brainoutcome.errors import InputError
from brainoutcome.tables import Sheet, TableSource, read_table

NAME_COLUMNS = ("Image type", "Feature Class", "Feature Name")


def from_slicer_radiomics(tables: Mapping[str, TableSource]) -> Sheet:
    """A row for each segment in each patient's table. Add an outcome column, and it is a cohort."""
    rows: list[dict[str, object]] = []
    for patient, source in tables.items():
        table = read_table(source, NAME_COLUMNS)
        parts = [table.column(name, "Give a table saved from SlicerRadiomics") for name in NAME_COLUMNS]
        names = ["_".join(cells) for cells in zip(*(part.text() for part in parts), strict=True)]
        kept = [index for index, name in enumerate(names) if not name.startswith("diagnostics_")]
        names = [names[index] for index in kept]
        if len(set(names)) < len(names):
            raise InputError(f"{table.source}: lists a feature twice. Save it again with a column for each segment.")
        if rows and set(names) != rows[0].keys() - {"patient", "segment"}:
            raise InputError(f"{table.source}: has other features than the first table. Use one set of parameters.")
        for segment, column in table.take(kept).columns.items():
            if segment not in [part.name for part in parts]:
                values = dict(zip(names, column.numbers().values.tolist(), strict=True))
                rows.append({"patient": patient, "segment": segment, **values})
    return Sheet({name: [row[name] for row in rows] for name in (rows[0] if rows else ())})
