"""The UDFs through which macros reach their session: to get a model, and to run a CALL."""

import pyarrow as pa

from stpme_db.engine.handles import Handle, resolve
from stpme_db.engine.names import name_parts, quoted
from stpme_db.extension.calls import Call
from stpme_db.extension.catalog import row_udf, udf


@row_udf("VARCHAR")
def table_name(source: str) -> str:
    return quoted(*name_parts(source))


@row_udf("BIGINT")
def pin_model(session: int, transaction: int, database: str, kind: str, model: str) -> int:
    return resolve(session).load(transaction, database, kind, model).number


@row_udf("VARCHAR")
def plan_call(session: int, transaction: int, database: str, schema: str, threads: int, name: str, options: str) -> str:
    call = Handle(Call(resolve(session), database, schema, name, options))
    resolve(session).keep_call(transaction, call)
    return call.value.plan(call.number, threads)


@udf("BOOLEAN", constants=1, side_effects=True)
def stage_rows(call: int, rows: pa.StructArray) -> pa.Array:
    resolve(call).stage(rows)
    return pa.repeat(True, len(rows))


@row_udf("VARCHAR", side_effects=True)
def run_call(call: int, _rows_staged: int, _turn: int) -> str | None:
    return resolve(call).run()
