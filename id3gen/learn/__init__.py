"""A coded table becomes a tree. Nothing here knows of files.

Start at `fit.py`. `planning` chooses the method, and `method` or `pruned` runs it.
`growing` adds a level of nodes at a time: `counting` makes their histograms, `splits` finds
the best split in each histogram, and a strategy, as in `evidence`, chooses among the columns.
`pruning` cuts the tree back by `costs`, and `assemble` turns its arrays into a model.

Comments give an array's axes in brackets, as in [column, node]. *Sums* are what a node
knows of its rows' labels: the weight of each class, or for amounts the weight, the total and
the total of squares. Each of those is a *statistic*. *Real rows* are counted without their
weights, and without any rows that a teacher made up.
"""
