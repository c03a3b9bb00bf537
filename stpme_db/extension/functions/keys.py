"""The UDFs that make the keys which are stored."""

import pyarrow as pa

from stpme_db.extension.catalog import udf
from stpme_db.udfs.arrow_in import read_floats, read_objects
from stpme_db.udfs.digests import digests
from stpme_db.udfs.hashing import number_key


@udf("BIGINT")
def stpme_digest(*columns: pa.Array) -> pa.Array:
    return pa.array(digests(list(columns)))


@udf("BIGINT")
def stpme_object_key(object_id: pa.Array) -> pa.Array:
    return pa.array(read_objects(object_id))


@udf("UBIGINT")
def stpme_place_key(lon_plus_lat: pa.Array) -> pa.Array:
    return pa.array(map(number_key, read_floats(lon_plus_lat)), pa.uint64())
