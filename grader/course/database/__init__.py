"""DIR/class.sqlite, the only durable store of a class. Each module reads and writes its tables."""
