//go:build !race

package allocation

const leeway = 1
