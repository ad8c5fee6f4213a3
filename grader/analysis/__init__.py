"""Static analysis: definitions, imports, dependencies and the notebook format.

`definitions` and `imports` accept untrusted text in any process. `statements`, `dependencies`,
`slicing` and `program` use Python's compiler, so they run in a child or on the author's files.
"""
