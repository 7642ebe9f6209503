package review_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/base/retry"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/forge"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
	"github.com/pulsync/pulsync/pkg/internal/trigger"
)

func TestThePlanTellsThePullRequestFromWhatWasThere(t *testing.T) {
	b := newBench(t)
	b.source.DeletionBudget = new(0)
	b.restart()
	doomed := rig.Topic("doomed", "lifecyclePolicy: CleanUpAfterDeletion")
	applied := rig.YAML(rig.Namespace("messageTTL: 2h, maxProducersPerTopic: 5"), doomed)
	b.commit("a.yaml", applied)
	b.must(b.run(trigger.Push))
	b.Hand("POST", "namespaces/$T/ns/messageTTL", "9000")
	b.Hand("POST", "namespaces/$T/ns/maxProducersPerTopic", "6")

	b.propose("README.md", "words")
	b.plan("success: No changes.")
	b.propose("a.yaml", "# words\n"+applied)
	if own, _ := b.plan("success: No changes."); own != "" {
		t.Errorf("a comment was added:\n%s", own)
	}

	head := b.propose("a.yaml", rig.YAML(rig.Namespace("messageTTL: 1h, maxProducersPerTopic: 5")))
	b.commit("later.yaml", rig.YAML(rig.Topic("pending", "")))
	own, existing := b.plan("success: Plan: 1 to set, 1 to delete. 1 change can discard messages. Needs approval")
	b.inOrder(own, "**Plan:", head, "#### Deletes", "--approve", "can discard messages", "doomed (delete)", "#### Changes", "messageTTL")
	b.omits(own, "maxProducers", "ns/pending", "(drift)")
	b.inOrder(existing, "maxProducersPerTopic: 6 → 5 (drift)", "+ topic persistent://$T/ns/pending")
	b.omits(existing, "messageTTL")
	if b.forge.commit != head {
		t.Errorf("the status is on %s", b.forge.commit)
	}

	b.propose("a.yaml", rig.YAML(rig.Namespace("messageTTL: 2h, maxProducersPerTopic: 6"), doomed))
	own, _ = b.plan("success: No changes.")
	b.inOrder(own, "No longer needed", "maxProducersPerTopic")

	head = b.propose("README.md", "words")
	own, _ = b.plan("success: No changes.")
	b.inOrder(own, "No changes.", head)
}

func TestOnlyWhatThePullRequestCausesFailsIt(t *testing.T) {
	b := newBench(t)
	b.source.Rules = []config.Rule{{Name: "polite", Expression: `!resource.name.endsWith("rude")`, Message: "be polite"}}
	b.restart()
	namespace, broken := rig.Namespace(""), rig.Topic("broken", "maxProducerz: 1")
	b.commit("a.yaml", rig.YAML(namespace, broken))

	b.propose("a.yaml", rig.YAML(namespace, rig.Topic("fine", ""), broken))
	own, existing := b.plan("success: Plan: 1 to create.")
	b.omits(own, "maxProducerz")
	b.inOrder(existing, "a.yaml:", "maxProducerz")

	b.propose("b.yaml", rig.YAML(rig.Topic("rude", ""), rig.Topic("typo", "maxConsumerz: 1")))
	own, _ = b.plan("failure")
	b.inOrder(own, "#### Errors", "b.yaml:", "maxConsumerz", "#### Rule violations", "be polite")

	b.propose("b.yaml", "apiVersion: pulsync.io/v1alpha1\nkind: [")
	b.plan("failure: No plan could be made. b.yaml:")

	b.propose("a.yaml", rig.YAML(rig.Namespace("messageTTL: 1h")))
	b.commit("a.yaml", rig.YAML(rig.Namespace("messageTTL: 2h")))
	own, _ = b.plan("failure")
	b.inOrder(own, "a.yaml: conflicts with the branch")

	b.propose("b.yaml", rig.YAML(rig.Topic("fine", "")))
	b.Inject(proxy.Fault{Status: 403, Body: `{"reason":"no"}`})
	_ = b.reviewer.Plan(t.Context(), 1)
	b.posted("pulsync/prod/plan pending", "pulsync/prod/plan failure")

	b.forge.request.Ref, b.forge.request.Head = "refs/heads/missing", "abc"
	if err := b.reviewer.Plan(t.Context(), 1); err == nil || retry.IsPermanent(err) {
		t.Errorf("got %v", err)
	}
	b.posted("pulsync/prod/plan failure: No plan could be made.")
}

func TestClosedForkedAndOtherwiseTargetedOnesAreSkipped(t *testing.T) {
	b := newBench(t)
	for _, b.forge.request = range []forge.PullRequest{{Target: "main"}, {Open: true, Fork: true, Target: "main"}, {Open: true, Target: "next"}} {
		b.must(b.reviewer.Plan(t.Context(), 1))
	}
	b.posted()
	if requests := b.Proxy.Take(); len(requests) > 0 || b.forge.comment != "" {
		t.Errorf("sent %v and %q", requests.Strings(), b.forge.comment)
	}
}

func TestAProposalReachesNothingAndShowsNoSecret(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the plan asked for %s", r.URL) }))
	defer elsewhere.Close()
	b := newBench(t)
	b.source.DefinesConnections, b.source.Hosts = true, config.Hosts{elsewhere.Listener.Addr().String()}
	b.restart()
	b.commit("a.yaml", rig.YAML(rig.Namespace("")))
	b.propose("b.yaml", rig.YAML(
		rig.Kind("PulsarConnection", `clusterName: "$T-far", adminServiceURL: "`+elsewhere.URL+`", brokerServiceURL: "pulsar://`+elsewhere.Listener.Addr().String()+`", authentication: {token: {secretRef: {name: s, key: k}}}`).Named("far"),
		rig.Topic("remote", "connectionRef: {name: far}"),
		rig.Kind("PulsarGeoReplication", "destinationConnectionRef: {name: far}").Named("geo"),
		rig.Kind("PulsarPackage", `packageURL: "function://$T/ns/code@1", syncPolicy: Always, fileURL: "`+elsewhere.URL+`/code.jar?signature=PLANTED"`),
		rig.Topic("noted", `properties: {note: "@everyone\n/merge"}`),
	)+"\n---\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {k: PLANTED}\n")
	own, existing := b.plan("success")
	for _, want := range []string{"uses only configured connections", "resolves no secret", "downloads nothing"} {
		b.inOrder(own, "#### Warnings", want)
	}
	b.omits(own+existing, "PLANTED", "\n/merge")
}
