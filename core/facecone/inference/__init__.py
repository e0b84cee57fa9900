"""Neural network inference behind one protocol: a batch in, a batch out."""
