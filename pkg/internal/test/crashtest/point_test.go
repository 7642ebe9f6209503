package crashtest

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/core/state"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/process"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/proxy"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/rig"
)

// channel is a way in which a run changes the cluster. The last two are the names of topics.
type channel string

const (
	adminWrite channel = "admin"
	ledgerSend channel = "ledger"
	eventSend  channel = "outcomes"
)

// point is a moment in a run: just before the broker gets a write, or just after it has acted on it.
type point struct {
	channel channel
	// method and path identify an admin write. Admin writes run in parallel, so their position in the run varies.
	method, path string
	// skip is how many matching writes come first. On a topic it counts messages, because batches differ from run to run.
	skip  int
	after bool
}

func (p point) String() string {
	side := "before"
	if p.after {
		side = "after"
	}
	write := strings.ReplaceAll(strings.TrimPrefix(p.path, "/admin/v2/"), "/", ".")
	return strings.Join(strings.Fields(fmt.Sprint(side, " ", p.channel, " ", p.method, " ", write, " ", p.skip+1)), "-")
}

func binaryProxy(r *rig.Rig) *proxy.Binary {
	r.T.Helper()
	p, err := proxy.StartBinary(r.Broker.BrokerURL)
	must.NoError(r.T, err)
	r.T.Cleanup(p.Close)
	return p
}

// points lists every point of an undisturbed run.
func (s scenario) points(t *testing.T) []point {
	r := rig.New(t)
	source, events := s.begin(r)
	binaryTraffic := binaryProxy(r)
	r.Proxy.Take()
	if run := startApply(r, source, "PULSYNC_BROKER_URL="+binaryTraffic.URL()); exitCode(t, run) != 0 {
		t.Fatalf("the undisturbed run failed:\n%s", run.Output())
	}

	var writes []point
	answers := map[point][]int{}
	for _, request := range r.Proxy.Take().Writes() {
		// A write that is repeated and gets the same status is a retry, which another run may not need.
		write := point{channel: adminWrite, method: request.Method, path: r.Abbreviate(request.Path)}
		if earlier := answers[write]; !slices.Contains(earlier, request.Status) {
			answers[write], write.skip = append(earlier, request.Status), len(earlier)
			writes = append(writes, write)
		}
	}
	sends := binaryTraffic.Take().Of(proxy.Send)
	for channel, ignored := range map[channel]int{ledgerSend: renewals(r), eventSend: 0} {
		onTopic, skip := sends.Under("/"+string(channel)), 0
		for _, send := range onTopic[:len(onTopic)-ignored] {
			writes, skip = append(writes, point{channel: channel, skip: skip}), skip+send.Messages
		}
	}
	slices.SortFunc(writes, func(a, b point) int { return strings.Compare(a.String(), b.String()) })
	s.wantRecovery(r, source, events)

	var points []point
	for _, before := range writes {
		after := before
		after.after = true
		points = append(points, before, after)
	}
	return points
}

// renewals counts the ledger sends that only renewed the lease. A quicker run has none.
func renewals(r *rig.Rig) (count int) {
	var last []byte
	for _, message := range r.Messages(r.System() + "/ledger") {
		if message.Key() == (state.Cluster{}).Entry().Key {
			if bytes.Equal(message.Payload(), last) {
				count++
			}
			last = message.Payload()
		}
	}
	return count
}

// applyAndDisturb applies the source with the real program, and calls disturb at the point. The program never gets the reply to that write.
func (p point) applyAndDisturb(r *rig.Rig, source *rig.Source, disturb func(*process.Process)) *process.Process {
	r.T.Helper()
	started := make(chan *process.Process, 1)
	binaryTraffic := binaryProxy(r)
	p.onReached(r, binaryTraffic, func() { disturb(<-started) })
	victim := startApply(r, source, "PULSYNC_BROKER_URL="+binaryTraffic.URL())
	started <- victim
	return victim
}

// onReached makes the proxies call disturb at the point, which they count from now.
func (p point) onReached(r *rig.Rig, binaryTraffic *proxy.Binary, disturb func()) {
	disturbOnce := sync.OnceFunc(disturb)
	if p.channel == adminWrite {
		r.Inject(proxy.Fault{
			Method: p.method, Path: strings.ReplaceAll(regexp.QuoteMeta(p.path), `\$T`, "$T") + "$", Skip: p.skip, Times: 1, Hangup: true,
			Before: func(request proxy.Request) {
				if p.after {
					r.Broker.Call(r.T, request.Method, request.Path+"?"+request.Query, request.Body)
				}
				disturbOnce()
			},
		})
	} else {
		var seen atomic.Int64
		hook := func(send proxy.Command) bool {
			if !strings.HasSuffix(send.Topic, "/"+string(p.channel)) {
				return false
			}
			through := int(seen.Add(int64(send.Messages)))
			reached := through-send.Messages <= p.skip && p.skip < through
			if reached {
				disturbOnce()
			}
			return reached
		}
		if p.after {
			binaryTraffic.SetHooks(proxy.Hooks{BeforeReceipt: hook})
		} else {
			binaryTraffic.SetHooks(proxy.Hooks{BeforeSend: hook})
		}
	}
}
