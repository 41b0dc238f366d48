"""Database servers. Each kind is one module with a `Connection`, and all else goes through `Session`."""
