"""Training infers each column's type and spellings once, and scoring applies them."""
