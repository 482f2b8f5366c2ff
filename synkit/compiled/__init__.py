"""numba routines: arrays in, arrays out."""
