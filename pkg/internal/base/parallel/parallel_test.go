package parallel

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestEachRunsAsManyAtOnceAsItHasWorkers(t *testing.T) {
	for workers, want := range map[int]time.Duration{1: 7 * time.Second, 3: 3 * time.Second, 100: time.Second} {
		synctest.Test(t, func(t *testing.T) {
			items, began := []int{1, 2, 3, 4, 5, 6, 7}, time.Now()
			seen := make([]int, len(items))
			Each(workers, items, func(i, item int) {
				time.Sleep(time.Second)
				seen[i] += item
			})
			if took := time.Since(began); took != want || !slices.Equal(seen, items) {
				t.Errorf("%d workers took %s and saw %v, want %s and every item once", workers, took, seen, want)
			}
		})
	}
}

func TestMapKeepsTheOrderOfTheItems(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		got := Map(3, []time.Duration{time.Hour, time.Minute, time.Second}, func(pause time.Duration) string {
			time.Sleep(pause)
			return pause.String()
		})
		if want := []string{"1h0m0s", "1m0s", "1s"}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
