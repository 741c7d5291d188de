pub fn balance(entries: &[i64]) -> i64 {
    entries.iter().sum()
}

#[test]
fn a_refund_lowers_the_balance() {
    assert_eq!(balance(&[750, -250]), 500);
}
