"""The nightly sales report."""


def revenue(orders: list[int]) -> int:
    return sum(cents for cents in orders if cents > 0)
