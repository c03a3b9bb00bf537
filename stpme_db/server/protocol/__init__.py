"""Sockets and messages: `listener` → `handshake`, then `connection`, with `rows` going out and `values` coming in."""
