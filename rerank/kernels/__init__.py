"""Arrays in, arrays out. All threads and all Numba code live here."""
