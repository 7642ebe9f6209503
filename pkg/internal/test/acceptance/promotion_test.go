package acceptance

import (
	"net/http"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/maintain"
	"github.com/pulsync/pulsync/pkg/internal/source/git"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/gitrepo"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/javacode"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
	"github.com/pulsync/pulsync/pkg/outcome"
)

// stages are two sources of one branch, each with a namespace of its name, and a ledger of its own.
type stages struct {
	*rig.Rig
	repo                *gitrepo.Repo
	staging, production *rig.Source
}

func newStages(t *testing.T) *stages {
	t.Parallel()
	s := &stages{Rig: rig.New(t), repo: must.Value(gitrepo.Init(t.TempDir()))(t)}
	other := s.Config.Connections[0]
	other.Name, other.SystemNamespace = "staging", s.Tenant+"-own/staging"
	s.Config.Connections = append(s.Config.Connections, other)
	source := func(name, connection string, after *config.After) *rig.Source {
		source := s.Source(name)
		settings := &source.Job.Source
		settings.Connection, settings.Scope.Connections, settings.After = connection, []string{connection}, after
		settings.Git = &config.Git{URL: s.repo.URL(), Branch: gitrepo.Branch, Path: name}
		source.Job.Manifests, source.Job.Local = must.Value(git.New(*settings.Git))(t), false
		s.Config.Sources = append(s.Config.Sources, *settings)
		return source
	}
	s.staging, s.production = source("staging", "staging", nil), source("production", config.DefaultName, &config.After{Source: "staging", Soak: "1h"})
	return s
}

// push commits a limit for both sources, and lets staging apply it.
func (s *stages) push(limit string) (sha string) {
	files := map[string]string{}
	for _, name := range []string{"staging", "production"} {
		files[path.Join(name, "main.yaml")] = s.Expand(rig.YAML(rig.Kind("PulsarNamespace", "name: $T/"+name+", maxProducersPerTopic: "+limit)))
	}
	sha = must.Value(s.repo.Commit("Set the limit", files))(s.T)
	s.staging.TryPush()
	return sha
}

// soakUpTo edits staging's ledger as if two hours had passed between a commit and the next.
func (s *stages) soakUpTo(sha string) {
	client := must.Value(s.App.Client("staging"))(s.T)
	lock := must.Value(client.Lock(s.T.Context(), "test", "test", must.HangTimeout, func() {}))(s.T)
	defer lock.Release()
	record := lock.Contents.Sources["staging"]
	var aged []state.Applied
	age := 2 * time.Hour
	for _, a := range record.Applied {
		if aged = append(aged, state.Applied{Revision: a.Revision, Time: time.Now().Add(-age)}); a.Revision == sha {
			age = 0
		}
	}
	record.Applied = aged
	must.NoError(s.T, lock.AppendLater(record.Entry()))
	must.NoError(s.T, lock.Flush(s.T.Context()))
}

func (s *stages) wantProduction(limit string, texts ...string) {
	s.T.Helper()
	s.production.Sweep().Succeeds().Says(texts...)
	s.WantReply("namespaces/$T/production/maxProducersPerTopic", limit)
}

func TestProductionFollowsStaging(t *testing.T) {
	s := newStages(t)
	first := s.push("1")
	s.production.Sweep().Succeeds().Wrote().Says("is not applied yet: it soaks in source staging until")
	wantStatus(s.Rig, "waiting to apply "+first[:8])
	s.soakUpTo(first)
	s.wantProduction("1")

	t.Log("Production takes the commit that has soaked, and repairs drift against that one.")
	second, _ := s.push("2"), s.push("3")
	s.soakUpTo(second)
	s.wantProduction("2", "soaks in source staging")
	s.ByHand(http.MethodPost, "namespaces/$T/production/maxProducersPerTopic", "9")
	s.wantProduction("2", "(drift)")
	wantStatus(s.Rig, "source production: healthy and waiting")

	t.Log("A commit that staging has reverted is passed over.")
	reverted, revert := s.push("4"), s.push("3")
	s.soakUpTo(reverted)
	s.wantProduction("3")

	t.Log("A repair of drift in staging does not restart the clock.")
	s.soakUpTo(revert)
	s.ByHand(http.MethodPost, "namespaces/$T/staging/maxProducersPerTopic", "9")
	if _, queued, err := s.staging.Trigger(t.Context(), trigger.Hint{Trigger: trigger.Sweep}); err != nil || len(queued) != 1 || queued[0].Source != "production" {
		t.Errorf("staging queued %v: %v", queued, err)
	}
	if s.production.Sweep().Omits("not applied yet"); s.Ledger().Sources["production"].Revision != revert {
		t.Error("production is not at the head")
	}
}

func TestAFailureOrAnUnreadableLedgerStopsAPromotion(t *testing.T) {
	s := newStages(t)
	s.soakUpTo(s.push("1"))
	s.wantProduction("1")
	s.soakUpTo(s.push("2"))

	remove := s.Inject(proxy.Fault{Path: "persistent/$T-own/staging$", Status: http.StatusForbidden})
	s.wantProduction("1", "the ledger of source staging on connection staging cannot be read")
	remove()

	s.push("many")
	s.wantProduction("1", "source staging is failing")
	wantStatus(s.Rig, "source production: behind and waiting")
	mended := s.push("5")
	s.wantProduction("1", "soaks in source staging")

	t.Log("A person skips the wait, and the next run does not go back.")
	s.production.Job.Request.SkipsWait = &outcome.Decision{By: "ann", Reason: "an outage"}
	s.NewEvents()
	s.production.TryApply().Succeeds()
	if events := strings.Join(s.NewEvents(), ", "); !strings.HasPrefix(events, "promotion.skipped production, policy.set") {
		t.Error(events)
	}
	s.production.Job.Request.SkipsWait = nil
	s.push("6")
	if s.wantProduction("5"); s.Ledger().Sources["production"].Revision != mended {
		t.Error("production has left the commit that it was given")
	}
}

func TestACommitOfWhichNothingWasWrittenIsJudgedAgain(t *testing.T) {
	s := newStages(t)
	s.soakUpTo(s.push("1"))
	s.wantProduction("1")

	t.Log("A commit soaks while production is suspended, and is reverted before that ends.")
	client, suspension := must.Value(s.App.Client(config.DefaultName))(t), state.Suspension{Source: "production", By: "ann"}
	must.Value(maintain.Suspend(t.Context(), client, suspension, false, must.HangTimeout))(t)
	reverted := s.push("2")
	s.soakUpTo(reverted)
	s.production.Sweep().Wrote()
	s.push("1")
	must.Value(maintain.Resume(t.Context(), client, suspension, must.HangTimeout))(t)
	s.wantProduction("1")

	t.Log("A checkout of the head is applied only with the flag, and the next sweep does not undo it.")
	s.push("7")
	local := s.Source("production")
	local.Dir, local.Job.Source.Scope = filepath.Join(s.repo.Dir, "production"), s.production.Job.Source.Scope
	local.TryApply().Fails().Says("add --skip-wait")
	local.Job.Request.SkipsWait = &outcome.Decision{By: "ann"}
	s.NewEvents()
	local.TryApply().Succeeds()
	if events := strings.Join(s.NewEvents(), ", "); !strings.HasPrefix(events, "promotion.skipped production, policy.set") {
		t.Error(events)
	}
	s.wantProduction("7")
}

func TestASourceThatWaitsStillAppliesARotation(t *testing.T) {
	const sinkPath = "/admin/v3/sinks/$T/production/k"
	s, file := newStages(t), must.WriteFile(t, filepath.Join(t.TempDir(), "password"), "one")
	s.production.Job.Source.Secrets = []config.Secret{{Name: "db", Key: "password", File: file}}
	t.Cleanup(func() { s.Broker.Call(t, http.MethodDelete, s.Expand(sinkPath), "") })
	must.Value(s.repo.Commit("Add a sink", map[string]string{
		"production/code.jar": string(javacode.Jar(t, s.Broker, "one")),
		"production/sink.yaml": s.Expand(rig.YAML(rig.Kind("PulsarSink", "tenant: $T, namespace: production, name: k, className: FileSink, inputs: [$T/production/in], "+
			"archive: {path: code.jar}, configs: {password: {pulsync.io/secretRef: {name: db, key: password}}}"))),
	}))(t)
	s.soakUpTo(s.push("1"))
	s.wantProduction("1")

	s.push("2")
	must.WriteFile(t, file, "two")
	s.production.Sweep().Succeeds().Says("soaks in source staging").Wrote("PUT " + sinkPath)
	if record := s.ByHand(http.MethodGet, sinkPath, ""); !strings.Contains(record, `"password":"two"`) {
		t.Errorf("the worker has %s", record)
	}
}
