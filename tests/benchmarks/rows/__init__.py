"""Each module is one selectable row. Its `measure(bench)` yields lines of the table."""
