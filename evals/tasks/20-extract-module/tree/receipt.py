def cents(amount: int) -> str:
    return f"${amount / 100:.2f}"


def paid(amount: int) -> str:
    return "Paid: " + cents(amount)
