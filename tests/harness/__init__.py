"""What the tests share with `benchmarks/faults.py` and `data/make_library.py`."""
