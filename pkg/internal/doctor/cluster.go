package doctor

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/pulsync/pulsync/pkg/internal/base/parallel"
	"github.com/pulsync/pulsync/pkg/internal/base/units"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/broker"
	"github.com/pulsync/pulsync/pkg/internal/reconcile"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/store"
)

// expiryNotice is how long before a token expires that is a warning.
const expiryNotice = 7 * 24 * time.Hour

// clusterCheck checks one connection.
type clusterCheck struct {
	*broker.Client
	// needs waits for the sources to be read.
	needs func() needs
	// settings reads the broker's settings once. Only a superuser may.
	settings func() (policy.Settings, error)
}

// checkCluster checks the admin API within the time of first, and then all that depends on it.
func checkCluster(first, ctx context.Context, a *reconcile.App, connection config.Connection, needs func() needs) []Check {
	client, err := a.Client(connection.Name)
	c := &clusterCheck{Client: client, needs: needs}
	c.settings = sync.OnceValues(func() (policy.Settings, error) { return policy.BrokerSettings(ctx, c.Admin) })
	checks := []Check{link{"admin API", "check PULSYNC_ADMIN_URL, and that a firewall lets this machine reach it", func(ctx context.Context) Check {
		if err != nil {
			return failure(err)
		}
		return c.checkAdminAPI(ctx)
	}}.run(first)}

	const checkBrokers = "check that the brokers are healthy"
	rest := []link{
		{"privileges", checkBrokers, c.checkPrivileges}, {"broker settings", checkBrokers, c.checkSettings},
		{"binary port", "check PULSYNC_BROKER_URL, and that it names Pulsar's binary port with the right scheme", c.checkBinaryPort},
		{"ledger", "check the broker that owns " + connection.SystemNamespace + ", and the bookies", c.checkLedger},
	}
	if checks[0].Result == Failed {
		checks = append(checks, Check{Link: "brokers, privileges, broker settings, binary port, ledger", Result: Skipped, Message: "they need the admin API"})
	} else {
		var brokers []Check
		var checking sync.WaitGroup
		checking.Go(func() { brokers = c.checkBrokers(ctx) })
		others := runAll(ctx, rest...)
		checking.Wait()
		checks = slices.Concat(checks, brokers, withoutConsequences(others))
		if ledger := checks[len(checks)-1]; ledger.Result == OK || ledger.Result == Warning {
			checks = append(checks, checkSubscriptions(ctx, client, a.Config)...)
		}
	}
	for i := range checks {
		checks[i].Connection, checks[i].Message = connection.Name, connection.Reword(checks[i].Message)
	}
	return checks
}

// withoutConsequences skips the check of the ledger if it can only have failed because an earlier link has.
func withoutConsequences(checks []Check) []Check {
	ledger := &checks[len(checks)-1]
	for _, check := range checks {
		isCause := check.Link == "binary port" || check.Link == "privileges" && check.Message == ledger.Message
		if isCause && check.Result == Failed && ledger.Result == Failed {
			ledger.Result, ledger.Message = Skipped, "it cannot be read until the failure of the "+check.Link+" is mended"
		}
	}
	return checks
}

func (c *clusterCheck) checkAdminAPI(ctx context.Context) Check {
	if err := c.Verify(ctx); err != nil {
		return failure(err)
	}
	version, err := c.Admin.Do(ctx, adminapi.VersionRequest)
	if err != nil {
		return failure(fmt.Errorf("%w; check PULSYNC_ADMIN_URL, and any proxy in front of the brokers", err))
	}
	isOld, err := adminapi.IsOlderThan(ctx, c.Admin, 3, 0, 0)
	switch expiry := c.Credentials.Expiry(); {
	case err != nil:
		return failure(fmt.Errorf("no Pulsar admin API answers; check PULSYNC_ADMIN_URL (%w)", err))
	case isOld:
		return verdict(Warning, "Pulsar %s answers, and pulsync is tested only with 3.0 and later; upgrade the cluster", version)
	case !expiry.IsZero() && time.Until(expiry) < expiryNotice:
		return verdict(Warning, "Pulsar %s answers, but the token expires at %s; renew it before then", version, expiry.Format(time.RFC3339))
	}
	return verdict(OK, "Pulsar %s answers, and accepts the credentials", version)
}

// checkBrokers asks each broker a question that only it can answer, so the request takes the route that a topic's would.
func (c *clusterCheck) checkBrokers(ctx context.Context) []Check {
	var list string
	var names []string
	listed := link{"brokers", "check that the brokers can reach their metadata store", func(ctx context.Context) Check {
		settings, err := c.settings()
		if adminapi.IsForbidden(err) {
			return verdict(Skipped, "only a superuser may list them, so only the one that owns the ledger is tried")
		} else if err != nil {
			return failure(err)
		}
		list = "/admin/v2/brokers/" + adminapi.Escape(settings["clusterName"])
		if names, err = adminapi.Get[[]string](ctx, c.Admin, list, nil); err != nil {
			return failure(err)
		}
		return verdict(OK, "the cluster %s has %s", settings["clusterName"], units.Count(len(names), "broker"))
	}}.run(ctx)
	if listed.Result != OK {
		return []Check{listed}
	}
	slices.Sort(names)
	failed := slices.DeleteFunc(parallel.Map(len(names), names, func(name string) Check {
		return link{"broker " + name, "point PULSYNC_ADMIN_URL at the Pulsar proxy if this machine cannot reach the brokers' own addresses", func(ctx context.Context) Check {
			request := adminapi.Request{Method: http.MethodGet, Path: list + "/" + adminapi.Escape(name) + "/ownedNamespaces", FirstByte: true, SkipsQueue: true}
			_, err := c.Admin.Do(ctx, request)
			if outages := adminapi.DescribeOutages(err); len(outages) > 0 {
				return verdict(Failed, "%s (PULSYNC_ADMIN_URL sets the route)", outages[0])
			} else if err != nil {
				return failure(err)
			}
			return Check{Result: OK}
		}}.run(ctx)
	}), func(check Check) bool { return check.Result == OK })
	if len(failed) > 0 {
		return failed
	}
	listed.Message += ", and all can be reached"
	return []Check{listed}
}

func (c *clusterCheck) checkBinaryPort(ctx context.Context) Check {
	topic, exists := c.topicToLookUp(ctx)
	if topic == "" && (c.BrokerURL == "" || c.ListenerName != "") {
		return verdict(Skipped, "its address is found by looking up a topic, and this role may see none")
	}
	address, err := c.Bus.Probe(ctx, topic, topic == c.LedgerTopic.Name)
	switch {
	case err != nil && !exists && (adminapi.IsAbsent(err) || c.BrokerURL == "" && errors.As(err, new(*adminapi.Outage))):
		// Without a topic, a run's search for the proxy's address cannot be made either.
		return verdict(Skipped, "its address is found through a topic, and the cluster has none yet; set PULSYNC_BROKER_URL, or check again after the first apply")
	case err != nil:
		return failure(err)
	}
	return verdict(OK, "%s answers, and accepts the credentials", address)
}

// maxSearched bounds the tenants, and the namespaces of each, in which a topic is looked for.
const maxSearched = 4

// topicToLookUp returns the ledger, or before the first apply any other topic. Failing that, it makes up a name in a namespace that exists.
func (c *clusterCheck) topicToLookUp(ctx context.Context) (topic string, exists bool) {
	list := func(path string) []string {
		names, _ := adminapi.Get[[]string](ctx, c.Admin, "/admin/v2/"+path, nil)
		return names
	}
	if slices.Contains(list("persistent/"+c.SystemNamespace), c.LedgerTopic.Name) {
		return c.LedgerTopic.Name, true
	}
	tenants := append([]string{c.LedgerTopic.Tenant(), "public"}, list("tenants")...)
	for _, tenant := range tenants[:min(len(tenants), maxSearched)] {
		namespaces := list("namespaces/" + adminapi.Escape(tenant))
		for _, namespace := range namespaces[:min(len(namespaces), maxSearched)] {
			// A name with other characters would need escaping in the look-up.
			if topics := slices.DeleteFunc(list("persistent/"+namespace), func(name string) bool { return strings.ContainsAny(name, " %+?#") }); len(topics) > 0 {
				return topics[0], true
			}
			topic = "persistent://" + namespace + "/pulsync-" + uuid.NewString()
		}
	}
	return topic, false
}

func (c *clusterCheck) checkLedger(ctx context.Context) Check {
	ledger, err := store.Read(ctx, c.Client)
	if err != nil {
		return failure(err)
	}
	if loss := ledger.Lost(); loss != nil {
		return verdict(Failed, "%s", loss)
	}
	if ledger.Cluster.ID == "" {
		return verdict(OK, "there is none in %s yet, so the first apply creates it; if pulsync has run here before, check PULSYNC_SYSTEM_NAMESPACE", c.SystemNamespace)
	}
	if err := c.RefuseReplication(ctx); err != nil {
		return failure(err)
	}
	holder, err := c.LockHolder(ctx)
	switch {
	case err != nil:
		return failure(err)
	case holder != nil && holder.IsForeign:
		return verdict(Failed, "the producer %q at %s is connected to %s, so no run can take the lock; stop it, and let only pulsync write there", holder.Name, holder.Address, c.LedgerTopic.Name)
	case store.NeedsProtection(ctx, c.Client):
		return verdict(Warning, "the policies that keep the messages of pulsync's own topics have been changed; run `pulsync apply`, or wait for a sweep, to put them back")
	}
	return verdict(OK, "it can be read, and has the records of %s from %s", units.Count(len(ledger.Records("")), "resource"), units.Count(len(ledger.Sources), "source"))
}
