package hosttest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
	"github.com/pulsync/pulsync/pkg/outcome"
)

func originOf(event outcome.Event) outcome.Origin {
	if event.Run != nil {
		return event.Run.Origin
	}
	return event.Change.Origin
}

func TestAPushChangesTheClusterAndIsAnnounced(t *testing.T) {
	h := newHost(t, rig.Options{NoTenant: true})
	h.start()
	h.WantNewEvents()

	sha := h.declare(rig.Tenant(""), withTTL("1m"), rig.Topic("paid", "partitions: 2"))
	h.push(sha)

	h.WantReply(ttlPath, "60")
	h.WantReply("persistent/$T/ns/partitioned", `["persistent://$T/ns/paid"]`)
	news := h.NewEvents()
	for _, want := range []string{"resource.created $T", "resource.created $T/ns", "resource.created persistent://$T/ns/paid", ttlSet, summary} {
		if !slices.Contains(news, want) {
			t.Errorf("the events lack %q: %q", want, news)
		}
	}
	for _, event := range h.Events() {
		if origin := originOf(event); origin.Source != sourceName || origin.Revision != sha || origin.Trigger != "push" {
			t.Errorf("%s %s comes from %+v, want a push of %s", event.Type, event.Subject, origin, sha)
		}
	}
}

func TestABrokenCommitIsAnnouncedOnceAndItsFixIsApplied(t *testing.T) {
	for name, broken := range map[string]string{
		"not YAML":      "spec: {name: [\n",
		"invalid value": rig.YAML(withTTL("soon")),
		"unknown field": rig.YAML(rig.Namespace("mesageTTL: 2m")),
	} {
		t.Run(name, func(t *testing.T) {
			h := appliedHost(t)
			sha := h.commit(mainFile, broken)
			for _, d := range []delivery{pushOf(sha), pushOf(sha)} {
				if run := h.tryPush(d); run.Succeeded {
					t.Fatalf("the run succeeded: %+v", run)
				}
			}
			h.wantWrites()
			h.WantReply(ttlPath, "60")

			var summaries []*outcome.Run
			var announced []string
			for _, event := range h.Events() {
				if originOf(event).Revision != sha {
					continue
				}
				what := string(event.Type) + " " + event.Subject
				if slices.Contains(announced, what) || event.Run == nil && event.Type != outcome.ResourceFailed {
					t.Errorf("%s follows %q", what, announced)
				}
				announced = append(announced, what)
				if event.Run != nil {
					summaries = append(summaries, event.Run)
				}
			}
			if len(summaries) != 1 {
				t.Fatalf("announced %q, want one summary", announced)
			}
			if run := summaries[0]; run.Succeeded || !strings.Contains(strings.Join(run.Errors, "\n"), mainFile+":") {
				t.Errorf("the summary is %+v, want a failure that names the file", run)
			}

			h.forget()
			h.push(h.declare(withTTL("2m")))
			h.wantWrites(ttlWrite)
			h.WantReply(ttlPath, "120")
			h.WantNewEvents(ttlSet, summary)
		})
	}
}

func TestABurstOfPushesMergesIntoOneRunAtTheHead(t *testing.T) {
	h := appliedHost(t)
	// A run that is held at its write makes the burst arrive while the server is busy.
	held, release := make(chan struct{}), make(chan struct{})
	releaseWrite := sync.OnceFunc(func() { close(release) })
	defer releaseWrite()
	h.Inject(proxy.Fault{Method: "POST", Path: ttlPath, Times: 1, Before: func(proxy.Request) {
		close(held)
		<-release
	}})
	h.deliver(pushOf(h.declare(withTTL("2m"))), http.StatusAccepted)
	select {
	case <-held:
	case <-h.ctx.Done():
		t.Fatal("the first push sent no write")
	}

	var head delivery
	for minutes := 3; minutes <= 10; minutes++ {
		head = pushOf(h.declare(withTTL(fmt.Sprint(minutes, "m"))))
		h.deliver(head, http.StatusAccepted)
	}
	releaseWrite()

	h.succeeded(h.nextRun())
	if run := h.succeeded(h.nextRun()); run.Revision != head.sha || run.Delivery != head.id {
		t.Errorf("the run after the burst is %+v, want %+v", run, head)
	}
	h.wantWrites(ttlWrite, ttlWrite)
	h.WantReply(ttlPath, "600")
	// This fails if the burst has left another run queued.
	h.push(head.sha)
}

func TestOneEditedTopicOfFiftyCostsOneWriteAndFewReads(t *testing.T) {
	const topics, maxReads = 50, 10
	h := newHost(t, rig.Options{})
	manifests := []rig.Manifest{rig.Namespace("")}
	for i := range topics {
		manifests = append(manifests, rig.Topic(fmt.Sprint("t", i), "maxProducers: 5").Named(fmt.Sprint("t", i)))
	}
	h.declare(manifests...)
	if sweep := h.start(); sweep.Created != topics+1 {
		t.Fatalf("the sweep is %+v, want a namespace and %d topics created", sweep, topics)
	}
	h.forget()

	manifests[1] = rig.Topic("t0", "maxProducers: 6").Named("t0")
	h.push(h.declare(manifests...))

	reads := h.wantWrites("POST persistent/$T/ns/t0/maxProducers").Reads()
	if len(reads) > maxReads {
		t.Errorf("%d reads, want at most %d:\n%s", len(reads), maxReads, strings.Join(reads.Strings(), "\n"))
	}
	h.WantReply("persistent/$T/ns/t0/maxProducers", "6")
	h.WantNewEvents("policy.set persistent://$T/ns/t0 maxProducers", summary)
}

func TestATenantAdminRunsTheWholeFlow(t *testing.T) {
	h := newHost(t, rig.Options{TenantAdmin: true})
	h.start()
	h.push(h.declare(withTTL("1m"), rig.Topic("paid", "maxProducers: 10")))
	h.WantReply("persistent/$T/ns/paid/maxProducers", "10")
	requests := h.Proxy.Take()
	h.forget()

	h.push(h.declare(withTTL("2m"), rig.Topic("paid", "maxProducers: 10")))
	requests = append(requests, h.wantWrites(ttlWrite)...)
	h.WantNewEvents(ttlSet, summary)

	h.push(h.declare(withTTL("2m"), rig.Topic("paid", "")))
	requests = append(requests, h.wantWrites("DELETE persistent/$T/ns/paid/maxProducers")...)
	h.WantNewEvents("policy.removed persistent://$T/ns/paid maxProducers", summary)

	for _, request := range requests {
		// The broker's defaults are exempt: only a refusal shows that the role may not read them.
		isRefused := (request.Status == 401 || request.Status == 403) && !strings.HasSuffix(request.Path, "/brokers/configuration/runtime")
		if strings.Contains(request.Path, "/tenants") || isRefused {
			t.Errorf("%s (status %d) is not a tenant admin's request", request, request.Status)
		}
	}
}
