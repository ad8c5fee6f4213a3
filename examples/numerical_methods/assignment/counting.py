def binomial(n: int, k: int) -> int:
    """Return exactly how many ways there are to choose k things from n. It is 0 if k > n."""
    raise NotImplementedError  # Replace this line with your code.
