"""The wire keys of each protocol version, turned into events and back. No I/O, Rx or clocks."""
