// Package rig runs pulsync in a test, against the real broker behind the counting proxy.
//
// Each rig has a tenant and a system namespace of its own. In manifests, paths
// and expectations, $T stands for that tenant.
package rig

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/pulsync/pulsync/pkg/internal/base/secret"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/reconcile"
	"github.com/pulsync/pulsync/pkg/internal/report"
	"github.com/pulsync/pulsync/pkg/internal/source/git"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/outcome"
)

// Rig is one test's cluster.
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

// Options say how a rig differs from a superuser's on the shared broker.
type Options struct {
	Broker *testbed.Broker
	// TenantAdmin runs pulsync as an admin of $T, with $T/system as its system namespace.
	TenantAdmin bool
	// NoTenant leaves $T to be created by the test.
	NoTenant bool
}

// New returns a superuser's rig on the shared broker, where $T exists.
func New(t testing.TB) *Rig { return With(t, Options{}) }

// With returns a rig.
func With(t testing.TB, options Options) *Rig {
	t.Helper()
	r := &Rig{T: t, Broker: options.Broker, Tenant: testbed.Name("t")}
	if r.Broker == nil {
		r.Broker = testbed.Shared(t)
	}
	var err error
	if r.Proxy, err = proxy.Start(r.Broker.AdminURL); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Proxy.Close)
	role, system := "admin", r.Tenant+"-own/system"
	if options.TenantAdmin {
		role, system = r.Tenant+"-admin", r.Tenant+"/system"
	}
	if !options.NoTenant {
		r.Hand(http.MethodPut, "tenants/$T", `{"adminRoles":["$T-admin"],"allowedClusters":["`+r.Broker.Cluster+`"]}`)
	}
	r.Config = &config.Config{
		DefaultConnection: config.DefaultName, LockWait: time.Minute, DeletionBudget: config.DefaultDeletionBudget,
		Connections: []config.Connection{{
			Name: config.DefaultName, AdminURL: r.Proxy.URL(), BrokerURL: r.Broker.BrokerURL,
			SystemNamespace: system, Token: secret.Text(r.Broker.Token(role)),
		}},
	}
	r.App = r.NewApp()
	return r
}

// Beside is another process on the same tenant and ledger, behind a proxy of its own, so that its faults are its own.
func (r *Rig) Beside(t testing.TB) *Rig {
	t.Helper()
	other := With(t, Options{Broker: r.Broker, NoTenant: true})
	*other.Config = *r.Config
	other.Tenant, other.Config.Connections = r.Tenant, slices.Clone(r.Config.Connections)
	other.Config.Connections[0].AdminURL = other.Proxy.URL()
	return other
}

// NewApp is another process with the same configuration.
func (r *Rig) NewApp() *reconcile.App { return r.newApp(slog.DiscardHandler) }

func (r *Rig) newApp(log slog.Handler) *reconcile.App {
	a := reconcile.New(r.Config, slog.New(log))
	a.FetchGit = git.FetchHead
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
	}
}

// Expand replaces $T with the tenant.
func (r *Rig) Expand(text string) string { return strings.ReplaceAll(text, "$T", r.Tenant) }

// Contract replaces the tenant with $T.
func (r *Rig) Contract(text string) string { return strings.ReplaceAll(text, r.Tenant, "$T") }

// adminPath takes a path below /admin/v2/, or one from the root.
func (r *Rig) adminPath(path string) string {
	if !strings.HasPrefix(path, "/") {
		path = "/admin/v2/" + path
	}
	return r.Expand(path)
}

// Hand is a person's admin call, past the proxy. It must succeed.
func (r *Rig) Hand(method, path, body string) string {
	r.T.Helper()
	reply := r.Broker.Must(r.T, method, r.adminPath(path), r.Expand(body))
	if method != http.MethodGet && strings.Contains(path, "persistent/") && !strings.HasSuffix(path, "/unload") {
		r.LetSettle()
	}
	return r.Contract(reply)
}

// LetSettle gives a broker that lags the time that a person would, to show an edit of a topic's policies.
func (r *Rig) LetSettle() {
	if r.Broker.Lags() {
		time.Sleep(500 * time.Millisecond)
	}
}

// Holds demands the broker's exact reply to a GET.
func (r *Rig) Holds(path, want string) {
	r.T.Helper()
	if got := r.Hand(http.MethodGet, path, ""); got != want {
		r.T.Fatalf("GET %s = %q, want %q", path, got, want)
	}
}

// Lacks demands a 404.
func (r *Rig) Lacks(path string) {
	r.T.Helper()
	if status, reply := r.Broker.Call(r.T, http.MethodGet, r.adminPath(path), ""); status != http.StatusNotFound {
		r.T.Fatalf("GET %s = %d %s, want 404", path, status, reply)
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
	e, err := a.Engine(config.DefaultName)
	r.check(err)
	ledger, err := e.ReadLedger(context.Background())
	r.check(err)
	return ledger
}

// Events are all messages on the outcomes topic, duplicates included.
func (r *Rig) Events() []outcome.Event {
	r.T.Helper()
	e, err := r.App.Engine(config.DefaultName)
	r.check(err)
	var events []outcome.Event
	r.check(e.Events(context.Background(), true, false, func(payload []byte) error {
		event, err := outcome.Parse(payload)
		events = append(events, event)
		return err
	}))
	return events
}

// News spells the events since its last call, such as "policy.set $T/ns messageTTL".
func (r *Rig) News() []string {
	r.T.Helper()
	events := r.Events()
	var news []string
	for _, event := range events[r.eventsSeen:] {
		policy := cmp.Or(event.Change, &outcome.Change{}).Policy
		news = append(news, strings.TrimSpace(r.Contract(report.ShortType(event.Type)+" "+event.Subject+" "+policy)))
	}
	r.eventsSeen = len(events)
	return news
}

// WantNews demands the events since the last look, in any order.
func (r *Rig) WantNews(want ...string) {
	r.T.Helper()
	if diff := gocmp.Diff(want, r.News(), cmpopts.EquateEmpty(), cmpopts.SortSlices(strings.Compare)); diff != "" {
		r.T.Fatalf("events (-want +got):\n%s", diff)
	}
}

func (r *Rig) check(err error) {
	r.T.Helper()
	if err != nil {
		r.T.Fatal(err)
	}
}
