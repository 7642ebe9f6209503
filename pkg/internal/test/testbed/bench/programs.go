package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/process"
)

const linesShown = 30

// runProgram measures a program from its start to its exit, which must be with code 0.
func (s *site) runProgram(ctx context.Context, r *route, env []string, command ...string) (sample, error) {
	return r.count(s.Tenant, func() (used sample, err error) {
		report := filepath.Join(s.scratch, "usage")
		p, err := process.Start(env, s.tool("meter"), append([]string{report}, command...)...)
		if err != nil {
			return used, fmt.Errorf("%w; run make bench-tools", err)
		}
		code, err := p.Wait(ctx)
		if err != nil {
			_ = p.Stop()
			return used, ctx.Err()
		}
		if lines := p.Lines(); code != 0 {
			return used, fmt.Errorf("%s failed, and ended with:\n%s", command, strings.Join(lines[max(0, len(lines)-linesShown):], "\n"))
		}
		text, err := os.ReadFile(report)
		if err == nil {
			_, err = fmt.Sscan(string(text), &used.took, &used.processor, &used.peakBytes)
		}
		return used, err
	})
}

func (s *site) floor(ctx context.Context, r *route, verb string) (sample, error) {
	return s.runProgram(ctx, r, s.env(r), s.tool("floor"), "-cluster", s.broker.Cluster,
		"-tenant", s.Tenant, "-namespaces", fmt.Sprint(s.Namespaces), "-topics", fmt.Sprint(s.Topics), verb)
}

func (s *site) floorApply(ctx context.Context, r *route) (sample, error) {
	return s.floor(ctx, r, "apply")
}

func (s *site) floorScan(ctx context.Context, r *route) (sample, error) {
	return s.floor(ctx, r, "scan")
}

func (s *site) floorREST(ctx context.Context, r *route) (sample, error) {
	return s.floor(ctx, r, "rest")
}

func (s *site) apply(ctx context.Context, r *route) (sample, error) {
	s.hasLedger = true
	return s.runProgram(ctx, r, s.env(r), s.pulsync, "apply", s.dir, "--source", sourceName, "--yes")
}

// plan fails unless the plan is empty.
func (s *site) plan(ctx context.Context, r *route) (sample, error) {
	return s.runProgram(ctx, r, s.env(r), s.pulsync, "plan", s.dir, "--source", sourceName, "--exit-code")
}

func (s *site) validate(ctx context.Context, r *route) (sample, error) {
	return s.runProgram(ctx, r, nil, s.pulsync, "validate", s.dir)
}
