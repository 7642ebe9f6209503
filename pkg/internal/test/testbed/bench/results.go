package main

import (
	"fmt"
	"os"
	"slices"
	"time"
)

const mib = 1 << 20

// sample is one measurement. Only a program that runs to its exit has a processor time and a peak.
type sample struct {
	took, processor time.Duration
	peakBytes       int64
	// traffic is nil where nothing counted.
	traffic *traffic
}

// figure is something that is measured.
type figure struct {
	name string
	// against names the figure that its time is divided by, if any.
	against string
}

// row is a figure's samples, for one workload and route.
type row struct {
	figure
	shape   shape
	route   string
	samples []sample
}

type results struct {
	rows  []*row
	notes []string
}

func (r *results) find(name string, size shape, route string) *row {
	for _, row := range r.rows {
		if row.name == name && row.shape == size && row.route == route {
			return row
		}
	}
	return nil
}

func (r *results) add(f figure, size shape, route string, s sample) {
	fmt.Fprintf(os.Stderr, "%s, %s, %s: %s s\n", size, route, f.name, seconds(s.took.Seconds()))
	found := r.find(f.name, size, route)
	if found == nil {
		found = &row{figure: f, shape: size, route: route}
		r.rows = append(r.rows, found)
	}
	found.samples = append(found.samples, s)
}

func (r *results) note(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

// ratio divides a row's median time by that of the figure that it stands against.
func (r *results) ratio(of *row) (ratio float64, known bool) {
	return of.over(r.find(of.against, of.shape, of.route))
}

func (r *row) over(base *row) (ratio float64, known bool) {
	if base == nil {
		return 0, false
	}
	return r.values(wallSeconds).median() / base.values(wallSeconds).median(), true
}

// quantity reads one number of a sample, if the sample has it.
type quantity func(sample) (value float64, known bool)

func wallSeconds(s sample) (float64, bool) { return s.took.Seconds(), true }

func processorSeconds(s sample) (float64, bool) { return s.processor.Seconds(), s.peakBytes > 0 }

func peakMiB(s sample) (float64, bool) { return float64(s.peakBytes) / mib, s.peakBytes > 0 }

var (
	reads        = counted(func(t *traffic) int { return t.reads })
	managedReads = counted(func(t *traffic) int { return t.managedReads })
	writes       = counted(func(t *traffic) int { return t.writes })
	commands     = counted(func(t *traffic) int { return t.commands })
)

func counted(count func(*traffic) int) quantity {
	return func(s sample) (float64, bool) {
		if s.traffic == nil {
			return 0, false
		}
		return float64(count(s.traffic)), true
	}
}

// series is sorted.
type series []float64

func (r *row) values(q quantity) (values series) {
	for _, s := range r.samples {
		if value, known := q(s); known {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return values
}

func (s series) median() float64 { return (s[(len(s)-1)/2] + s[len(s)/2]) / 2 }

func (s series) most() float64 { return s[len(s)-1] }
