package process

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
	"github.com/pulsync/pulsync/pkg/outcome"
)

const (
	listening   = "listening"
	runFinished = "run finished"
)

var serverEnv = []string{"PULSYNC_LISTEN=127.0.0.1:0", "PULSYNC_LOG_FORMAT=json"}

// Server is a running `pulsync serve`, or a function on the HTTP host.
type Server struct {
	*Process
	// URL is like http://127.0.0.1:41234.
	URL string
}

// Run holds the fields of a "run finished" log line.
type Run struct {
	Trigger   string `json:"trigger"`
	Delivery  string `json:"delivery"`
	Revision  string `json:"revision"`
	Succeeded bool   `json:"succeeded"`
	outcome.Counts
}

type logLine struct {
	Message string `json:"msg"`
	Address string `json:"address"`
	Run
}

// parseLog gives the zero value for a line that is not from the logger, such as a panic's.
func parseLog(line string) logLine {
	var parsed logLine
	_ = json.Unmarshal([]byte(line), &parsed)
	return parsed
}

// StartServe starts `pulsync serve` on a free loopback port, without waiting for it to listen.
func StartServe(binary string, env []string) (*Process, error) {
	return Start(slices.Concat(env, serverEnv), binary, "serve")
}

// Serve is StartServe that returns once the server listens. ctx bounds only that wait.
func Serve(ctx context.Context, binary string, env []string) (*Server, error) {
	return Listen(ctx, env, binary, "serve")
}

// Listen starts a server on a free loopback port, and returns once it listens. ctx bounds only that wait.
func Listen(ctx context.Context, env []string, program string, args ...string) (*Server, error) {
	p, err := Start(slices.Concat(env, serverEnv), program, args...)
	if err != nil {
		return nil, err
	}
	lines, err := p.Await(ctx, func(line string) bool { return parseLog(line).Message == listening })
	if err != nil {
		_ = p.Stop()
		return nil, err
	}
	return &Server{Process: p, URL: "http://" + parseLog(lines[len(lines)-1]).Address}, nil
}

// WebhookURL is the address to which a Git host sends its deliveries.
func (s *Server) WebhookURL() string { return s.URL + "/webhook" }

// Deliver announces a push of sha to the default branch, and fails unless the server accepts it.
func (s *Server) Deliver(ctx context.Context, secret, deliveryID, sha string) error {
	status, err := gitrepo.Deliver(ctx, s.WebhookURL(), secret, deliveryID, gitrepo.Branch, sha)
	if err == nil && status != http.StatusAccepted {
		err = fmt.Errorf("the webhook answered %d", status)
	}
	return err
}

// Runs lists the runs that have finished.
func (s *Server) Runs() []Run {
	var runs []Run
	for _, line := range s.Lines() {
		if parsed := parseLog(line); parsed.Message == runFinished {
			runs = append(runs, parsed.Run)
		}
	}
	return runs
}

// AwaitRun returns the nth run to finish. Run 0 is the sweep at start-up.
func (s *Server) AwaitRun(ctx context.Context, n int) (Run, error) {
	return s.awaitRun(ctx, func(i int, _ Run) bool { return i == n })
}

// AwaitDelivery returns the first run that a delivery caused. If several deliveries are merged into one run, only the last id is logged.
func (s *Server) AwaitDelivery(ctx context.Context, id string) (Run, error) {
	return s.awaitRun(ctx, func(_ int, run Run) bool { return run.Delivery == id })
}

func (s *Server) awaitRun(ctx context.Context, matches func(n int, run Run) bool) (Run, error) {
	var run Run
	n := -1
	_, err := s.Await(ctx, func(line string) bool {
		parsed := parseLog(line)
		if parsed.Message != runFinished {
			return false
		}
		n, run = n+1, parsed.Run
		return matches(n, run)
	})
	return run, err
}
