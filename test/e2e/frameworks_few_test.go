//go:build e2e && !starters

package e2e_test

const allStarters = false
