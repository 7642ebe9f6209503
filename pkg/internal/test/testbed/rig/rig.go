// Package rig runs pulsync inside a test, against the real broker. A Rig, or test rig, is the set-up for one test:
// a tenant and a system namespace that no other test uses, and a proxy that logs pulsync's admin requests and can
// inject faults. In manifests, paths and expectations, $T stands for that tenant, and $CLUSTER for the cluster's name.
// A typical test reads:
//
//	r := rig.New(t)
//	r.Source("s").Declare(rig.Namespace("")).Apply().Wrote("PUT namespaces/$T/ns")
package rig

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/pulsync/pulsync/pkg/internal/base/secret"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/handler/remotes"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/outcomes"
	"github.com/pulsync/pulsync/pkg/internal/reconcile"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/store"
	"github.com/pulsync/pulsync/pkg/internal/report"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/outcome"
)

// Rig is one test's tenant, proxy and instance of pulsync.
type Rig struct {
	T      testing.TB
	Broker *testbed.Broker
	Proxy  *proxy.Proxy
	// Tenant is what $T stands for.
	Tenant string
	// Config may be changed until the first run.
	Config *config.Config
	App    *reconcile.App

	eventsSeen int
}

// Options change the default rig, which runs pulsync as the superuser on the shared broker.
type Options struct {
	Broker *testbed.Broker
	// TenantAdmin runs pulsync as an admin of $T, with $T/system as its system namespace.
	TenantAdmin bool
	// NoTenant leaves $T to be created by the test.
	NoTenant bool
}

// New returns the default rig, in which the tenant $T exists.
func New(t testing.TB) *Rig { return With(t, Options{}) }

// With is New with options.
func With(t testing.TB, options Options) *Rig {
	t.Helper()
	r := &Rig{T: t, Broker: options.Broker, Tenant: testbed.Name("t")}
	if r.Broker == nil {
		r.Broker = testbed.Shared(t)
	}
	r.Proxy = must.Value(proxy.Start(r.Broker.AdminURL))(t)
	t.Cleanup(r.Proxy.Close)
	role, system := testbed.Superuser, r.Tenant+"-own/system"
	if options.TenantAdmin {
		role, system = r.Tenant+"-admin", r.Tenant+"/system"
	}
	if !options.NoTenant {
		r.ByHand(http.MethodPut, "tenants/$T", `{"adminRoles":["$T-admin"],"allowedClusters":["`+r.Broker.Cluster+`"]}`)
	}
	r.Config = NewConfig(r.Broker, role, system)
	r.Config.Connections[0].AdminURL = r.Proxy.URL()
	r.App = r.NewApp()
	return r
}

// NewConfig returns a configuration with one connection, straight to the broker.
// For a cluster's proxy it has only the HTTP URL and a token, which must be enough.
func NewConfig(broker *testbed.Broker, role, systemNamespace string) *config.Config {
	brokerURL := broker.BrokerURL
	if broker.Route == testbed.ViaProxy {
		brokerURL = ""
	}
	staleness := adminapi.DefaultStaleness
	if broker.Route == "" {
		// A standalone broker has only one cache, so waiting longer for it would only make the tests slow.
		staleness = 100 * time.Millisecond
	}
	return &config.Config{
		MaxStaleness:      staleness,
		DefaultConnection: config.DefaultName, LockWait: must.HangTimeout, DeletionBudget: config.DefaultDeletionBudget,
		Connections: []config.Connection{{
			Name: config.DefaultName, AdminURL: broker.AdminURL, BrokerURL: brokerURL,
			SystemNamespace: systemNamespace, Token: secret.Text(broker.Token(role)),
		}},
	}
}

// SecondProcess returns a rig for a second instance of pulsync on the same tenant and ledger. It has its own proxy, and so its own faults.
func (r *Rig) SecondProcess(t testing.TB) *Rig {
	t.Helper()
	other := With(t, Options{Broker: r.Broker, NoTenant: true})
	*other.Config = *r.Config
	other.Tenant, other.Config.Connections = r.Tenant, slices.Clone(r.Config.Connections)
	other.Config.Connections[0].AdminURL = other.Proxy.URL()
	return other
}

// NewApp returns a new instance of pulsync with the same configuration. Like a new process, it has nothing cached.
func (r *Rig) NewApp() *reconcile.App { return r.newApp(slog.DiscardHandler) }

func (r *Rig) newApp(log slog.Handler) *reconcile.App {
	a := reconcile.New(r.Config, slog.New(log))
	a.FetchGit = new(remotes.Opener).FetchHead
	r.T.Cleanup(a.Close)
	return a
}

// System is the rig's system namespace.
func (r *Rig) System() string { return r.Config.Connections[0].SystemNamespace }

// Env is the environment that points a pulsync process at the rig.
func (r *Rig) Env() []string {
	c := r.Config.Connections[0]
	return []string{
		"PULSYNC_ADMIN_URL=" + c.AdminURL, "PULSYNC_BROKER_URL=" + c.BrokerURL,
		"PULSYNC_SYSTEM_NAMESPACE=" + c.SystemNamespace, "PULSYNC_TOKEN=" + c.Token.Reveal(),
		"PULSYNC_FAILOVER_WAIT=" + r.Config.FailoverWait.String(),
		"PULSYNC_MAX_STALENESS=" + r.Config.MaxStaleness.String(),
	}
}

// Expand replaces $T with the tenant, and $CLUSTER with the cluster's name.
func (r *Rig) Expand(text string) string {
	return strings.ReplaceAll(r.withCluster(text), "$T", r.Tenant)
}

func (r *Rig) withCluster(text string) string {
	return strings.ReplaceAll(text, "$CLUSTER", r.Broker.Cluster)
}

// Abbreviate replaces the tenant with $T.
func (r *Rig) Abbreviate(text string) string { return strings.ReplaceAll(text, r.Tenant, "$T") }

// adminPath takes a path below /admin/v2/, or one from the root.
func (r *Rig) adminPath(path string) string {
	if !strings.HasPrefix(path, "/") {
		path = "/admin/v2/" + path
	}
	return r.Expand(path)
}

// ByHand makes an admin request as a person would, bypassing the proxy, and returns the reply. The request must succeed.
func (r *Rig) ByHand(method, path, body string) string {
	r.T.Helper()
	reply := r.Broker.MustCall(r.T, method, r.adminPath(path), r.Expand(body))
	if method != http.MethodGet {
		r.Broker.Settle(r.T)
	}
	if method != http.MethodGet && strings.Contains(path, "persistent/") && !strings.HasSuffix(path, "/unload") {
		r.AwaitTopicPolicies()
	}
	return r.Abbreviate(reply)
}

// Compact has the broker compact a topic, which is given as a path of the admin API, and waits for the end.
func (r *Rig) Compact(topic string) {
	r.T.Helper()
	// The broker refuses this if it has just begun a compaction itself.
	r.Broker.Call(r.T, http.MethodPut, r.adminPath(topic+"/compaction"), "")
	must.Eventually(r.T, "the compaction", func() bool { return strings.Contains(r.ByHand(http.MethodGet, topic+"/compaction", ""), "SUCCESS") })
}

// AwaitTopicPolicies waits until an edit of a topic's policies is visible. Only brokers before 4.0.7 need that,
// and they give no signal that works for every policy.
func (r *Rig) AwaitTopicPolicies() {
	if r.Broker.TopicPoliciesLag() {
		time.Sleep(500 * time.Millisecond)
	}
}

// WantReply fails the test unless the broker's reply to a GET is exactly want.
func (r *Rig) WantReply(path, want string) {
	r.T.Helper()
	want = r.withCluster(want)
	r.wantGet(path, strconv.Quote(want), func(status int, reply string) bool { return status/100 == 2 && r.Abbreviate(reply) == want })
}

// WantNotFound fails the test unless the broker answers a GET with 404.
func (r *Rig) WantNotFound(path string) {
	r.T.Helper()
	r.wantGet(path, "404", func(status int, _ string) bool { return status == http.StatusNotFound })
}

// wantGet asks a standalone broker once. It polls a cluster, where the broker that answers may not have seen a change yet.
func (r *Rig) wantGet(path, want string, matches func(status int, reply string) bool) {
	r.T.Helper()
	check := func() error {
		if status, reply := r.Broker.Call(r.T, http.MethodGet, r.adminPath(path), ""); !matches(status, reply) {
			return fmt.Errorf("GET %s = %d %q, want %s", path, status, r.Abbreviate(reply), want)
		}
		return nil
	}
	if r.Broker.Route == "" {
		must.NoError(r.T, check())
	} else {
		must.EventuallyNoError(r.T, "the cluster's reply", check)
	}
}

// Inject adds a fault, whose Path may have $T in it.
func (r *Rig) Inject(fault proxy.Fault) (remove func()) {
	fault.Path = r.Expand(fault.Path)
	return r.Proxy.Inject(fault)
}

// Ledger is the ledger as a new process reads it.
func (r *Rig) Ledger() *state.Ledger {
	r.T.Helper()
	a := r.NewApp()
	defer a.Close()
	client, err := a.Client(config.DefaultName)
	must.NoError(r.T, err)
	ledger, err := store.Read(context.Background(), client)
	must.NoError(r.T, err)
	return ledger
}

// Events are all messages on the outcomes topic, duplicates included.
func (r *Rig) Events() []outcome.Event {
	r.T.Helper()
	client, err := r.App.Client(config.DefaultName)
	must.NoError(r.T, err)
	var events []outcome.Event
	must.NoError(r.T, outcomes.Read(context.Background(), client, true, false, func(payload []byte) error {
		event, err := outcome.Parse(payload)
		events = append(events, event)
		return err
	}))
	return events
}

// NewEvents returns the events published since its last call, in the form "policy.set $T/ns messageTTL".
func (r *Rig) NewEvents() []string {
	r.T.Helper()
	events := r.Events()
	var lines []string
	for _, event := range events[r.eventsSeen:] {
		policy := cmp.Or(event.Change, &outcome.Change{}).Policy
		lines = append(lines, strings.TrimSpace(r.Abbreviate(report.ShortType(event.Type)+" "+event.Subject+" "+policy)))
	}
	r.eventsSeen = len(events)
	return lines
}

// WantNewEvents fails the test unless exactly these events were published since the last check, in any order.
func (r *Rig) WantNewEvents(want ...string) {
	r.T.Helper()
	if diff := gocmp.Diff(want, r.NewEvents(), cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
		r.T.Fatalf("events (-want +got):\n%s", diff)
	}
}
