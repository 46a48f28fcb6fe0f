"""Arrow columns as arrays."""

import pyarrow

from dsi.episodes.record import Array
from dsi.errors import DsiError


def numbers(column: pyarrow.ChunkedArray) -> Array:
    """As (row, value), whether a cell is a number or a list of them. A null becomes NaN."""
    values = column.combine_chunks()
    if isinstance(values, pyarrow.ExtensionArray):
        values = values.storage
    while pyarrow.types.is_nested(values.type):
        if values.null_count or len(values.value_lengths().unique()) > 1:
            raise DsiError("its rows differ in shape")
        values = values.flatten()
    flat: Array = values.to_numpy(zero_copy_only=False)
    return flat.reshape(len(column), len(flat) // max(len(column), 1))
