package engine

import (
	"golang.org/x/sync/errgroup"
)

// each runs work on every item, a bounded number at a time.
func each[T any](workers int, items []T, work func(i int, item T)) {
	var group errgroup.Group
	group.SetLimit(workers)
	for i, item := range items {
		group.Go(func() error {
			work(i, item)
			return nil
		})
	}
	_ = group.Wait()
}

// leading counts the items at the start that are of one group, up to a limit.
func leading[T any, G comparable](items []T, limit int, group func(T) G) int {
	size := 1
	for size < min(len(items), limit) && group(items[size]) == group(items[0]) {
		size++
	}
	return size
}
