// Package parallel runs work on other goroutines: a loop on a bounded number of them, or one call that may be abandoned.
package parallel

import (
	"context"
	"sync"
	"sync/atomic"
)

// Each calls work for every item, with at most workers calls at a time, and waits for all of them. The items are begun in order.
func Each[T any](workers int, items []T, work func(i int, item T)) {
	var taken atomic.Int64
	var group sync.WaitGroup
	// Each goroutine takes many items, because a new one would have to grow its stack again.
	for range min(max(workers, 1), len(items)) {
		group.Go(func() {
			for i := int(taken.Add(1)) - 1; i < len(items); i = int(taken.Add(1)) - 1 {
				work(i, items[i])
			}
		})
	}
	group.Wait()
}

// Map is Each for work that has a result. The results are in the order of the items.
func Map[T, R any](workers int, items []T, work func(T) R) []R {
	results := make([]R, len(items))
	Each(workers, items, func(i int, item T) { results[i] = work(item) })
	return results
}

// FirstGroup returns the items at the start of a non-empty list that are in the same group as the first, up to limit.
// It cuts an ordered list into batches whose items may be worked on in parallel.
func FirstGroup[T any, G comparable](items []T, limit int, group func(T) G) []T {
	size := 1
	for size < min(len(items), limit) && group(items[size]) == group(items[0]) {
		size++
	}
	return items[:size]
}

// Await makes a call that takes no context, and returns early if ctx ends. A value that comes too late is passed to discard.
func Await[T any](ctx context.Context, call func() (T, error), discard func(T)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome)
	go func() {
		value, err := call()
		select {
		case done <- outcome{value, err}:
		case <-ctx.Done():
			if err == nil {
				discard(value)
			}
		}
	}()
	select {
	case result := <-done:
		return result.value, result.err
	case <-ctx.Done():
		return *new(T), ctx.Err()
	}
}
