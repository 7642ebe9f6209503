package crashtest

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/reconcile/maintain"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

// An unload frees the lock for whoever asks first. The slow process has latency on its connection, so it hears of the unload late.
func TestAnUnloadedLedgerNeverHasTwoWriters(t *testing.T) {
	t.Parallel()
	for _, slow := range []string{"holder", "waiter"} {
		t.Run("slow "+slow, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			source, events := everyAction.begin(r)
			proxies := map[string]*proxy.Binary{"holder": binaryProxy(r), "waiter": binaryProxy(r)}
			held, resume := make(chan struct{}, 1), make(chan struct{})
			release := sync.OnceFunc(func() { close(resume) })
			defer release()
			handedOver, confirmHandOver := context.WithCancel(t.Context())
			defer confirmHandOver()
			// With no reply, the holder must pass its fence again to repeat the write.
			r.Inject(proxy.Fault{Method: http.MethodPut, Path: "$T/ns/new$", Times: 1, Hangup: true, Before: func(proxy.Request) {
				held <- struct{}{}
				<-resume
			}})
			holder := startApply(r, source, "PULSYNC_BROKER_URL="+proxies["holder"].URL())
			must.Eventually(t, "the holder's write", func() bool { return len(held) > 0 })
			// The holder has read its files by now.
			waiter := startApply(r, source.Declare(withoutPolicies...), "PULSYNC_BROKER_URL="+proxies["waiter"].URL())
			attempts := 0
			must.Eventually(t, "the waiter to be refused", func() bool {
				attempts += len(proxies["waiter"].Take().Of(proxy.Producer))
				return attempts > 1
			})

			proxies[slow].SetLatency(time.Second)
			if slow == "holder" {
				// The holder may ask for the lock again only when the waiter has it.
				proxies[slow].SetHooks(proxy.Hooks{BeforeProducer: func(command proxy.Command) bool {
					if strings.HasSuffix(command.Topic, "/ledger") {
						<-handedOver.Done()
					}
					return false
				}})
			}
			r.ByHand(http.MethodPut, ledgerPath(r)+"/unload", "")
			release()
			if slow == "holder" {
				must.Eventually(t, "the waiter to take the lock", func() bool {
					_, stats := r.Broker.Call(t, http.MethodGet, "/admin/v2/"+ledgerPath(r)+"/stats", "")
					return strings.Contains(stats, `"producerName"`)
				})
			}
			confirmHandOver()
			// A slow waiter may still win, on a busy machine. A slow holder must lose, or its fence is not tested.
			code := exitCode(t, holder)
			if lost := strings.Contains(holder.Output(), "the lock was lost"); lost != (code != 0) || slow == "holder" && !lost {
				t.Fatalf("the holder ended with %d:\n%s", code, holder.Output())
			}
			proxies[slow].SetLatency(0)
			if code := exitCode(t, waiter); code != 0 {
				t.Fatalf("the waiter ended with %d:\n%s", code, waiter.Output())
			}
			source.Declare(withoutPolicies...).Apply().Wrote()
			everyAction.wantWithdrawal(r, source, events)
		})
	}
}

func recoverLedger(t *testing.T, r *rig.Rig) {
	t.Helper()
	e, err := r.NewApp().Client(config.DefaultName)
	if err == nil {
		_, err = maintain.Recover(context.Background(), e, "ann", must.HangTimeout)
	}
	must.NoError(t, err)
}

// The warm process finds a ledger that exists and has later messages, so only the message ids show that the ledger was replaced.
func TestAWarmProcessForgetsALedgerThatWasReplaced(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	source := r.Source(sourceName)
	source.Declare(rig.Namespace("messageTTL: 1h, deduplication: true"), rig.Topic("old", cleanUp)).Push()
	r.ByHand(http.MethodDelete, ledgerPath(r)+"?force=true", "")

	warm := r.App
	r.App = r.NewApp()
	source.Declare(rig.Namespace("messageTTL: 1h")).Push().Wrote()
	recoverLedger(t, r)
	r.App = warm
	source.Declare(rig.Namespace("")).Push().Wrote("DELETE " + ttlPath)
	r.WantReply("namespaces/$T/ns/deduplication", "true")
	r.ByHand(http.MethodGet, "persistent/$T/ns/old/stats", "")
}

// The holder's client reconnects, and so creates the topic again, without its policies or its records.
func TestALedgerDeletedUnderItsHolderIsMadeWhole(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	source := r.Source(sourceName)
	topic := rig.Topic("a", "maxProducers: 1")
	source.Declare(withTTL(60), topic).Push()
	r.Inject(proxy.Fault{Method: http.MethodPost, Path: ttlPath, Times: 1, Before: func(proxy.Request) {
		r.ByHand(http.MethodDelete, ledgerPath(r)+"?force=true", "")
	}})
	source.Declare(withTTL(120), topic).TryPush().Wrote("POST " + ttlPath)

	source.Push().Wrote().Says("the ledger was lost")
	recoverLedger(t, r)
	source.Push().Wrote()
	r.WantReply(ledgerPath(r)+"/retention", `{"retentionTimeInMinutes":-1,"retentionSizeInMB":-1}`)
	r.App = r.NewApp()
	source.Declare(rig.Namespace(""), rig.Topic("a", "")).Push().Wrote("DELETE "+ttlPath, "DELETE persistent/$T/ns/a/maxProducers")
}
