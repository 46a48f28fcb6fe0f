"""The episode record, its HDF5 store, and the scores file."""
