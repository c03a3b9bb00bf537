"""Serving a database over the PostgreSQL wire protocol.

A query passes through `listener` and `handshake`, `connection` (the messages), `client` (one client's state),
`plans` (`dialect`, `gate`, `parameters`), DuckDB, and `rows`. The file's owner comes in through `owner`.
"""
