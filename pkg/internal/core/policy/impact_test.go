package policy

import (
	"testing"

	"github.com/pulsync/pulsync/pkg/internal/base/units"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

func retentionOf(minutes, mib int64) resource.Value {
	return resource.ValueOf(retentionWire{minutes, mib})
}

func TestWhichChangesCanDiscard(t *testing.T) {
	size := func(bytes int64, action string) resource.Value { return resource.ValueOf(quotaWire{bytes, -1, action}) }
	idle := func(seconds int32, mode string) resource.Value {
		return resource.ValueOf(inactiveWire{true, mode, seconds})
	}
	clusters := func(names ...string) resource.Value { return resource.ValueOf(names) }
	for _, c := range []struct {
		key           resource.Key
		before, after resource.Value
		want          bool
	}{
		{"retention", retentionOf(60, 10), retentionOf(59, 10), true},
		{"retention", retentionOf(60, 10), retentionOf(-1, 9), true},
		{"retention", retentionOf(-1, -1), retentionOf(60, -1), true},
		{"retention", retentionOf(60, 10), retentionOf(60, -1), false},
		{"retention", retentionOf(60, 0), retentionOf(1, 1), false},
		{"retention", unreadable, retentionOf(60, 10), true},
		{"retention", unreadable, retentionOf(-1, -1), false},
		{"retention", retentionOf(1, 1), unreadable, true},
		{"retention", retentionOf(0, 0), unreadable, false},
		{"messageTTL", resource.ValueOf(0), resource.ValueOf(86400), true},
		{"messageTTL", resource.ValueOf(60), resource.ValueOf(0), false},
		{"messageTTL", resource.ValueOf(60), resource.ValueOf(61), false},
		{"backlogQuotaSize", size(10, "producer_exception"), size(99, evictionAction), true},
		{"backlogQuotaSize", size(10, evictionAction), size(99, evictionAction), false},
		{"backlogQuotaSize", size(10, evictionAction), size(1, "producer_request_hold"), false},
		{"backlogQuotaSize", unreadable, size(-1, evictionAction), false},
		{"inactiveTopicPolicies", KeepIdle, idle(60, ""), true},
		{"inactiveTopicPolicies", idle(60, ""), idle(99, caughtUpMode), true},
		{"inactiveTopicPolicies", idle(60, caughtUpMode), idle(60, ""), false},
		{"replicationClusters", clusters("a", "b"), clusters("a", "c"), true},
		{"replicationClusters", clusters("a"), clusters("a", "b"), false},
		{"replicationClusters", unreadable, clusters("a"), true},
	} {
		if got := KindOf(resource.Topic).Policy(c.key).Tightening(c.before, c.after).Discards(); got != c.want {
			t.Errorf("%s from %v to %v: discards = %v", c.key, c.before, c.after, got)
		}
	}
}

func TestWhatATighteningLoses(t *testing.T) {
	const hour = 3600
	ttl := func(seconds int64) Tightening {
		return KindOf(resource.Topic).Policy("messageTTL").Tightening(resource.ValueOf(0), resource.ValueOf(seconds))
	}
	retention := func(minutes, mib int64) Tightening {
		return KindOf(resource.Topic).Policy("retention").Tightening(retentionOf(-1, -1), retentionOf(minutes, mib))
	}
	expiry := KindOf(resource.Topic).Policy("subscriptionExpirationTime").Tightening(resource.ValueOf(0), resource.ValueOf(60))
	idle := func(mode string) Tightening {
		return KindOf(resource.Topic).Policy(InactiveTopicsKey).Tightening(KeepIdle, resource.ValueOf(inactiveWire{true, mode, 60}))
	}
	at := func(acknowledged int64, connected bool, idleFor int64) []cursor {
		return []cursor{{acknowledged: acknowledged, backlog: 100 - acknowledged, durable: true, connected: connected, idleFor: func() int64 { return idleFor }}}
	}
	for name, c := range map[string]struct {
		change  Tightening
		cursors []cursor
		want    int64
	}{
		"a TTL without a subscription":            {ttl(hour), nil, 0},
		"a TTL above the oldest unread message":   {ttl(50 * hour), at(60, true, 0), 0},
		"a TTL below it":                          {ttl(30 * hour), at(60, true, 0), 10},
		"a TTL that is passed by the next check":  {ttl(40*hour + 60), at(60, false, 0), 1},
		"the same while a consumer reads":         {ttl(40*hour + 60), at(60, true, 0), 0},
		"retention without a subscription":        {retention(60*50, -1), nil, 51},
		"retention spares what is unread":         {retention(60, -1), at(20, true, 0), 20},
		"a reader keeps nothing":                  {retention(0, 0), []cursor{{backlog: 100}}, 100},
		"retention above the size":                {retention(-1, 100), nil, 0},
		"retention below the size":                {retention(-1, 75), nil, 25},
		"expiry of an idle subscription":          {expiry, at(60, false, 2*hour), 40},
		"expiry of one that was used just now":    {expiry, at(60, false, 60), 0},
		"expiry of one in use":                    {expiry, at(60, true, 2*hour), 0},
		"idle deletion without a subscription":    {idle(""), nil, 100},
		"idle deletion spares a subscribed topic": {idle(""), at(100, false, 0), 0},
		"unless its mode allows that":             {idle(caughtUpMode), at(100, false, 0), 100},
		"and even then it spares an unread topic": {idle(caughtUpMode), at(99, false, 0), 0},
	} {
		// The partition has 100 entries of 1 MiB, from 100 hours to 1 hour old.
		h := partitionContents{entries: 100, bytes: 100 * units.MiB, cursors: c.cursors, olderThan: func(seconds int64) int64 {
			return min(100-max(seconds, 0)/hour, 100)
		}}
		if got := c.change.loss(h); got.Messages != c.want {
			t.Errorf("%s: %+v, want %d messages", name, got, c.want)
		}
	}
}

func TestEveryScopeOfADiscardingPolicyIsJudged(t *testing.T) {
	for _, p := range KindOf(resource.Topic).Policies {
		inherited := KindOf(resource.Namespace).Policy(LocalKey(resource.Key(p.Name)))
		if (inherited != nil && inherited.CanDiscard()) != p.CanDiscard() {
			t.Errorf("%s of a topic and of its namespace differ in whether they can discard messages", p.Name)
		}
	}
}
