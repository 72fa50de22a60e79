"""What the server, its clients and the operator agree on."""
