"""Rules that someone wrote in a table, compiled as they stand.

`extracting.py` takes a table out of a file or a frame, and `recognising.py` says if it
holds rules. `reading.py` lays them out and reads their cells, and `compiling.py` makes a
model of that. A DMN file needs no recognising, and is read by `dmn_file.py`.
"""
