package main

import (
	"context"
	"fmt"
	"slices"
)

const (
	largeTopics = 1000
	warmUpSize  = 20
)

var validateSizes = []int{10, 100, 1000}

// The figures of the scenarios that run at each size.
var (
	floorApply = figure{name: "First apply: floor"}
	firstApply = figure{name: "First apply: pulsync", against: floorApply.name}
	floorScan  = figure{name: "Full check: floor, by scan"}
	floorREST  = figure{name: "Full check: floor, by REST", against: floorScan.name}
	planCheck  = figure{name: "Full check: `pulsync plan`", against: floorScan.name}
	sweepCheck = figure{name: "Full check: warm sweep", against: floorScan.name}
	warmPush   = figure{name: "Push of one TTL, warm", against: floorScan.name}
	redelivery = figure{name: "Repeated delivery"}
	validation = figure{name: "`pulsync validate`"}
)

type measurement func(context.Context, *route) (sample, error)

// turn is one contestant.
type turn struct {
	figure  figure
	measure measurement
}

// takeTurns measures each in turn, and reverses the order every other time, so that none always follows the same one.
func (b *bench) takeTurns(ctx context.Context, size shape, r *route, times int, turns ...turn) error {
	for range times {
		for _, t := range turns {
			s, err := t.measure(ctx, r)
			if err != nil {
				return fmt.Errorf("%s, %s: %w", t.figure.name, r.name, err)
			}
			b.results.add(t.figure, size, r.name, s)
		}
		slices.Reverse(turns)
	}
	return nil
}

// warmUp has the broker's JVM compile the paths that will be measured.
func (b *bench) warmUp(ctx context.Context) error {
	for range b.warmUps {
		s, err := b.newSite(w(warmUpSize))
		if err != nil {
			return err
		}
		for _, step := range []measurement{s.apply, s.floorScan, s.floorREST, s.plan, s.floorScan} {
			if _, err := step(ctx, b.direct); err != nil {
				return err
			}
		}
		if err := s.retire(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) measureShape(ctx context.Context, size shape, scenarios []string) (err error) {
	check, push := slices.Contains(scenarios, checkScenario), slices.Contains(scenarios, pushScenario)
	var s *site
	switch {
	case slices.Contains(scenarios, applyScenario):
		s, err = b.measureFirstApplies(ctx, size)
	case check || push:
		s, err = b.appliedSite(ctx, size)
	default:
		return nil
	}
	if err == nil && (check || push) {
		err = s.measureApplied(ctx, check, push)
	}
	if err != nil {
		return err
	}
	return s.retire(ctx)
}

func (b *bench) appliedSite(ctx context.Context, size shape) (*site, error) {
	s, err := b.newSite(size)
	if err == nil {
		_, err = s.apply(ctx, b.direct)
	}
	return s, err
}

// measureFirstApplies returns the site of pulsync's last one. Each starts with all earlier sites unloaded.
func (b *bench) measureFirstApplies(ctx context.Context, size shape) (kept *site, err error) {
	var previous *site
	onNewSite := func(apply func(*site, context.Context, *route) (sample, error), keep bool) measurement {
		return func(ctx context.Context, r *route) (s sample, err error) {
			if previous != nil {
				if err := previous.retire(ctx); err != nil {
					return s, err
				}
			}
			if previous, err = b.newSite(size); err != nil {
				return s, err
			}
			if s, err = apply(previous, ctx, r); err != nil {
				return s, err
			}
			if keep {
				kept = previous
			}
			_, err = previous.floorScan(ctx, b.direct)
			return s, err
		}
	}
	times := b.repeat
	if size.allTopics() >= largeTopics {
		times = min(times, b.largeApplies)
	}
	for _, r := range b.routes {
		err := b.takeTurns(ctx, size, r, times, turn{floorApply, onNewSite((*site).floorApply, false)}, turn{firstApply, onNewSite((*site).apply, true)})
		if err != nil {
			return nil, err
		}
	}
	if previous != kept {
		return kept, previous.retire(ctx)
	}
	return kept, nil
}

// measureApplied has all contestants read the same tenant. The checks go first, since the floor knows of no edit.
func (s *site) measureApplied(ctx context.Context, check, push bool) error {
	// This loads every namespace and bundle, which the first contestant would otherwise pay for.
	if _, err := s.floorREST(ctx, s.direct); err != nil {
		return err
	}
	f, err := s.startForge(ctx)
	if err != nil {
		return err
	}
	defer f.close()
	for _, r := range s.routes {
		if check {
			err = f.serving(ctx, r, func(d *daemon) error {
				return s.takeTurns(ctx, s.shape, r, s.repeat,
					turn{floorScan, s.floorScan}, turn{floorREST, s.floorREST}, turn{planCheck, s.plan}, turn{sweepCheck, d.sweep})
			})
		} else {
			err = s.takeTurns(ctx, s.shape, r, s.repeat, turn{floorScan, s.floorScan})
		}
		if err != nil {
			return err
		}
	}
	if !push {
		return nil
	}
	return f.measurePushes(ctx)
}

func (f *forge) measurePushes(ctx context.Context) error {
	for _, r := range f.routes {
		err := f.serving(ctx, r, func(d *daemon) error {
			// Warm means that the process has written before.
			if _, err := d.push(ctx, r); err != nil {
				return err
			}
			if err := f.takeTurns(ctx, f.shape, r, f.repeat, turn{warmPush, d.push}); err != nil {
				return err
			}
			return f.takeTurns(ctx, f.shape, r, f.repeat, turn{redelivery, d.redeliver})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) measureWide(ctx context.Context) error {
	return b.measureShape(ctx, shape{1, b.wideTopics}, []string{applyScenario, checkScenario})
}

func (b *bench) measureValidate(ctx context.Context) error {
	for _, n := range validateSizes {
		s, err := b.newSite(w(n))
		if err != nil {
			return err
		}
		if err := b.takeTurns(ctx, s.shape, b.direct, b.repeat, turn{validation, s.validate}); err != nil {
			return err
		}
	}
	return nil
}
