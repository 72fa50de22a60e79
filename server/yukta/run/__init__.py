"""One run's state: events and the time go in, and effects come out. No I/O and no clock."""
