"""A file, frame or query becomes batches of typed cells."""
