"""The frames of the TCP protocol, their encoding, and the sockets and logs that carry them."""
