def binomial(n: int, k: int) -> int:
    """Return exactly how many ways there are to choose k things from n. It is 0 if k > n."""
    # BEGIN SOLUTION
    ways = 1
    for taken in range(k):
        ways = ways * (n - taken) // (taken + 1)
    return ways
    # END SOLUTION
