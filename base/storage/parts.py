"""A growing table kept as a folder of Parquet parts, readable at any moment."""

import pyarrow as pa

from .folder import DamagedFile, Folder, part_name

# The newest part is replaced by a longer one until it is this large, so that parts stay few.
PART_ROWS, PART_BYTES = 50_000, 8_000_000

Position = tuple[int, int]  # the number of the open part, and its rows


class PartWriter:
    """Appends to one table. If the rows bring new columns or wider types, the earlier parts get them too."""

    def __init__(self, folder: Folder, name: str, position: Position = (0, 0), may_widen: bool = False) -> None:
        """Carry on from `position`. Rows after it are dropped by the first `append`."""
        self.folder, self.name, self.number, self.may_widen = folder, name, position[0], may_widen
        self.open = folder.read_table(self._part(self.number)).slice(0, position[1]) if position[1] else None
        self.is_fresh = True
        self._schema: pa.Schema | None = None if self.open is None else self.open.schema
        if may_widen and self.number and self.open is None:
            self._schema = folder.read_table(self._part(self.number - 1)).schema

    @property
    def position(self) -> Position:
        """Where the table ends."""
        return self.number, 0 if self.open is None else len(self.open)

    def append(self, rows: pa.Table) -> None:
        """Add rows, and write them."""
        if self.is_fresh:
            for part in reversed(self.folder.names(self.name)):
                if f"{self.name}/{part}" > self._part(self.number):
                    self.folder.remove(f"{self.name}/{part}")
        if len(rows) or self.is_fresh:
            if self.may_widen:
                rows = self._widened(rows)
            table = rows if self.open is None else pa.concat_tables([_conformed(self.open, rows.schema), rows])
            self.folder.write_table(self._part(self.number), table)
            is_full = len(table) >= PART_ROWS or table.nbytes >= PART_BYTES
            self.open, self.number = (None, self.number + 1) if is_full else (table, self.number)
        self.is_fresh = False

    def _widened(self, rows: pa.Table) -> pa.Table:
        schema = rows.schema if self._schema is None else common_schema(self._schema, rows.schema)
        if self._schema is not None and schema != self._schema:
            for part in map(self._part, range(self.number)):
                self.folder.write_table(part, _conformed(self.folder.read_table(part), schema))
        self._schema = schema
        return _conformed(rows, schema)

    def _part(self, number: int) -> str:
        return part_name(self.name, number)


def check_parts(folder: Folder, name: str, position: Position) -> None:
    """Raise `DamagedFile` unless the table is whole up to a position."""
    number, rows = position
    for closed in range(number):
        folder.read_table(part_name(name, closed))
    if rows and len(folder.read_table(part_name(name, number))) < rows:
        raise DamagedFile(f"{part_name(name, number)} in {folder} has lost rows.")


def close_gaps(folder: Folder, name: str, position: Position) -> Position:
    """Give up the parts of a table that are lost, and return where the rest of it now ends."""
    kept = 0
    for number in range(position[0] + (position[1] > 0)):
        try:
            part = folder.read_table(part_name(name, number))
        except DamagedFile:
            continue
        folder.write_table(part_name(name, kept), part.slice(0, position[1] if number == position[0] else None))
        kept += 1
    return kept, 0


def common_schema(one: pa.Schema, other: pa.Schema) -> pa.Schema:
    """The columns of both. A column whose types have nothing in common becomes text."""
    types = dict(zip(one.names, one.types, strict=True))
    for field in other:
        try:
            pair = [pa.schema({field.name: kind}) for kind in (types.get(field.name, pa.null()), field.type)]
            types[field.name] = pa.unify_schemas(pair, promote_options="permissive").types[0]
        except pa.ArrowException:
            types[field.name] = pa.string()
    return pa.schema(types)


def _conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    if table.schema == schema:
        return table
    columns = [table[name] if name in table.column_names else pa.nulls(len(table)) for name in schema.names]
    return pa.table(columns, names=schema.names).cast(schema, safe=False)
