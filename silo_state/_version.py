"""The release's number, for packaging and for the handshake."""

VERSION = "0.4.0"
