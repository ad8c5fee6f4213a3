"""Learning management systems: the names in their downloads, and their gradebook formats.

To support another, subclass `base.Lms` in a new module and list it in `registry`.
"""
