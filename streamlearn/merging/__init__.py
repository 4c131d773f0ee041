"""The best-first merger, its neighbourhoods and its stopping rules."""
