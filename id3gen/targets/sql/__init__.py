"""SQL, in each dialect."""
