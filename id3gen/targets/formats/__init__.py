"""Forms that another program evaluates: a spreadsheet formula and PMML."""
