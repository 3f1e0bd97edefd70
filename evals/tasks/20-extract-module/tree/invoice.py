def cents(amount: int) -> str:
    return f"${amount / 100:.2f}"


def due(amount: int) -> str:
    return "Due: " + cents(amount)
