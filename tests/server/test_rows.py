"""DataRow messages made a batch at a time, against pg-mimic's made a value at a time."""

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st
from pg_mimic.messages import make_data_row
from pg_mimic.types import encode_value, encode_value_binary

from stpme_db.server.protocol.rows import data_rows
from stpme_db.server.types import BY_NAME

VALUES = {
    "int2": st.integers(-(2**15), 2**15 - 1),
    "int8": st.integers(-(2**63), 2**63 - 1),
    "text": st.text(),
    "float8": st.floats(allow_nan=False),
}
TYPES = [BY_NAME[name.upper()] for name in VALUES]
ROWS = st.lists(st.tuples(*(st.none() | values for values in VALUES.values())), min_size=1)


@given(ROWS, st.tuples(st.booleans(), st.booleans(), st.booleans(), st.just(True)))
def test_a_batch_is_its_rows_one_after_another(rows, binary):
    def field(value, kind, is_binary):
        if value is None:
            return None
        return encode_value_binary(kind.oid, value) if is_binary else encode_value(kind.oid, value).encode()

    expected = b"".join(make_data_row(list(map(field, row, TYPES, binary))) for row in rows)
    batch = list(map(pa.array, zip(*rows, strict=True)))
    assert data_rows(batch, TYPES, binary).to_pybytes() == expected
