"""The search for a start: partitions of the rows, raced together and improved."""
