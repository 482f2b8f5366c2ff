"""The default method: a departure that is zero on the axes, estimated with the margins."""
