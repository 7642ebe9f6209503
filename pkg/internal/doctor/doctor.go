// Package doctor checks each link from Git to the broker, for `pulsync doctor`. It changes nothing.
//
// The checks run side by side, and each has a part of one time limit, so a link that hangs hides no other.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/base/parallel"
	"github.com/pulsync/pulsync/pkg/internal/base/units"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/reconcile"
)

// Result is how a check has ended.
type Result string

// The results.
const (
	OK Result = "ok"
	// Warning means that pulsync works, and that a person should know something.
	Warning Result = "warning"
	Failed  Result = "failed"
	// Skipped means that the check could not be made. Its message says why.
	Skipped Result = "skipped"
)

// Check is the result of checking one link.
type Check struct {
	// Link is what was checked, such as "admin API".
	Link string `json:"link"`
	// At most one of Source and Connection is set.
	Source     string `json:"source,omitempty"`
	Connection string `json:"connection,omitempty"`
	Result     Result `json:"result"`
	// Message is one sentence. For a failure, it has the cause and the setting to change.
	Message string `json:"message"`
}

// Report is what `doctor -o json` prints.
type Report struct {
	// Healthy means that no check has failed.
	Healthy bool    `json:"healthy"`
	Checks  []Check `json:"checks"`
}

func verdict(result Result, format string, args ...any) Check {
	return Check{Result: result, Message: fmt.Sprintf(format, args...)}
}

func failure(err error) Check {
	text := adminapi.ExplainOutage(err).Error()
	if request, ok := errors.AsType[*adminapi.Error](err); ok && (request.Status == 0 || adminapi.IsUnauthenticated(err)) {
		// Any other request would have failed in the same way, so this one need not be named.
		text = strings.Replace(text, request.Error(), request.Reason, 1)
	}
	return Check{Result: Failed, Message: strings.ReplaceAll(text, "\n", "; ")}
}

// firstPart is the part of the time limit, in percent, for the checks on which others depend.
const firstPart = 60

// Run checks the links of the configuration that load returns, within a time limit.
func Run(ctx context.Context, load func() (*reconcile.App, error), limit time.Duration) *Report {
	a, err := load()
	if err != nil {
		var checks []Check
		for text := range strings.SplitSeq(err.Error(), "\n") {
			checks = append(checks, Check{Link: "configuration", Result: Failed, Message: text})
		}
		return &Report{Checks: checks}
	}
	// Closing waits for replies, which a broker that hangs does not send.
	defer func() { go a.Close() }()
	// Nothing is written on the strength of a reply here, so none needs confirming, and an outage is a finding.
	a.Config.FailoverWait, a.Config.MaxStaleness = 0, time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	first, cancelFirst := context.WithTimeout(ctx, limit*firstPart/100)
	defer cancelFirst()

	sources := sync.OnceValue(func() []sourceResult { return checkSources(first, a) })
	go sources()
	clusters := parallel.Map(len(a.Config.Connections), a.Config.Connections, func(connection config.Connection) []Check {
		return checkCluster(first, ctx, a, connection, func() needs { return needsOf(sources(), connection.Name) })
	})
	checks := append(checkConfiguration(a.Config), checkReceivers(a.Config.Notifications)...)
	for _, source := range sources() {
		checks = append(checks, source.checks...)
	}
	checks = append(checks, slices.Concat(clusters...)...)
	return &Report{Checks: checks, Healthy: !slices.ContainsFunc(checks, func(c Check) bool { return c.Result == Failed })}
}

func checkConfiguration(settings *config.Config) []Check {
	checks := []Check{verdict(OK, "%s and %s", units.Count(len(settings.Connections), "connection"), units.Count(len(settings.Sources), "source"))}
	if len(settings.Connections) == 0 && !slices.ContainsFunc(settings.Sources, func(s config.Source) bool { return s.DefinesConnections }) {
		checks[0] = failure(reconcile.ErrNoConnection)
	}
	for _, text := range settings.Warnings {
		checks = append(checks, verdict(Warning, "%s", text))
	}
	for i := range checks {
		checks[i].Link = "configuration"
	}
	return checks
}

// link is a check that has not been made yet.
type link struct {
	name string
	// ifSilent says what to change if the check gets no answer in time.
	ifSilent string
	check    func(context.Context) Check
}

// run makes the check, and gives up on it when ctx ends.
func (l link) run(ctx context.Context) Check {
	check, err := parallel.Await(ctx, func() (Check, error) { return l.check(ctx), nil }, func(Check) {})
	if err != nil || check.Result == Failed && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		check = verdict(Failed, "no answer came in time; %s, or raise --timeout if the link is only slow", l.ifSilent)
	}
	check.Link = l.name
	return check
}

func runAll(ctx context.Context, links ...link) []Check {
	return parallel.Map(len(links), links, func(l link) Check { return l.run(ctx) })
}
