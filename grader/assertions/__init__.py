"""Split assertions: the child evaluates an assertion's operands, and the grader compares them."""
