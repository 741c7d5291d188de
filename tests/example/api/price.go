// Package api prices orders.
package api

// Total is the price of count items, in cents.
func Total(cents, count int) int {
	return cents * count
}
