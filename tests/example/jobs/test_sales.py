from sales import revenue


def test_refunds_are_left_out() -> None:
    assert revenue([250, -100, 500]) == 750
