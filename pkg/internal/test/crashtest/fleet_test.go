package crashtest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/process"
)

// Commit n declares a TTL of n seconds, so the writes show in which order revisions were applied.
func TestShuffledPushesToManyServersNeverGoBack(t *testing.T) {
	t.Parallel()
	size, pushes := 3, 20
	if testbed.Soak() {
		size, pushes = 8, 200
	}
	s, random := newGitCluster(t), rand.New(rand.NewPCG(seed, seed))
	history := []string{s.commit(withTTL(1))}
	// They all start on an empty cluster, and race to create the ledger.
	var fleet []*process.Server
	for range size {
		fleet = append(fleet, s.serve(s.repo.URL()))
	}
	must.Eventually(t, "the first commit to be applied", func() bool { return anyHasApplied(fleet, history[0]) })

	var undelivered []string
	deliverSome := func(keep int) {
		random.Shuffle(len(undelivered), func(i, j int) { undelivered[i], undelivered[j] = undelivered[j], undelivered[i] })
		for ; len(undelivered) > keep; undelivered = undelivered[1:] {
			s.deliver(fleet[random.IntN(size)], undelivered[0], undelivered[0])
		}
	}
	for range pushes {
		sha := s.commit(withTTL(len(history) + 1))
		history, undelivered = append(history, sha), append(undelivered, sha, sha)
		delivers, runs := len(undelivered) > size, finishedRuns(fleet)
		deliverSome(size)
		// Without these waits, nearly all pushes would be merged into a few runs.
		if delivers && random.IntN(3) == 0 {
			must.Eventually(t, "another run to finish", func() bool { return finishedRuns(fleet) > runs })
		}
	}
	deliverSome(0)
	must.Eventually(t, "the head to be applied", func() bool { return anyHasApplied(fleet, history[pushes]) })
	for i, server := range fleet {
		s.push(server, fmt.Sprint("late-", i), history[i])
		must.NoError(t, server.Stop())
	}
	s.WantReply(ttlPath, strconv.Itoa(len(history)))

	// The first TTL was sent with the namespace's creation.
	want, last := []string{"resource.created $T/ns", "policy.set $T/ns messageTTL >1"}, 1
	for _, write := range s.Proxy.Take().Writes().Under(s.Expand(ttlPath)) {
		ttl, err := strconv.Atoi(write.Body)
		if err != nil || ttl <= last {
			t.Fatalf("commit %s was written after commit %d", write.Body, last)
		}
		want, last = append(want, fmt.Sprintf("policy.set $T/ns messageTTL %d>%d", last, ttl)), ttl
	}
	if got := changes(s.Rig, 0); !slices.Equal(got, want) {
		t.Fatalf("the events are %q, want one for each write, in order: %q", got, want)
	}
	t.Logf("%d pushes to %d servers made %d writes", pushes, size, len(want)-2)
}

func finishedRuns(fleet []*process.Server) (count int) {
	for _, server := range fleet {
		count += len(server.Runs())
	}
	return count
}

func hasApplied(server *process.Server, sha string) bool {
	return slices.ContainsFunc(server.Runs(), func(run process.Run) bool { return run.Succeeded && run.Revision == sha })
}

func anyHasApplied(fleet []*process.Server, sha string) bool {
	return slices.ContainsFunc(fleet, func(server *process.Server) bool { return hasApplied(server, sha) })
}
