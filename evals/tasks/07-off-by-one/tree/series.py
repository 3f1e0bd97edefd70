def total(n: int) -> int:
    return sum(range(1, n))
