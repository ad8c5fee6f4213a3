"""Converting the output directory of an earlier release. Nothing else knows those formats."""
