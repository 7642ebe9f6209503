package policy

import (
	"context"
	"errors"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// bound is one of the reasons for which a broker drops what a topic holds.
type bound int

// The bounds. Ages are in seconds.
const (
	// retainedAge and retainedBytes limit the messages that no subscription waits for.
	retainedAge bound = iota
	retainedBytes
	// unreadAge and unreadBytes limit a backlog.
	unreadAge
	unreadBytes
	// idleSubscriptionAge is how long a subscription may be without a consumer.
	idleSubscriptionAge
	// idleTopicAge is how long a topic without subscriptions may be idle, and caughtUpTopicAge one whose subscriptions have read everything.
	idleTopicAge
	caughtUpTopicAge
	boundCount
)

// limits are the bounds that a value sets. One that is missing or negative is no limit.
type limits map[bound]int64

// impact says how a policy's value makes the broker drop messages. Either limits or copies is set.
type impact struct {
	// limits gives the bounds of a value that is set.
	limits func(v resource.Value) limits
	// strictest is what a value that cannot be read may be at worst.
	strictest limits
	// fallback reads the broker's default from its settings.
	fallback func(settings Settings) resource.Value
	// copies means that the value lists clusters, each of which may delete its copy when it is dropped.
	copies bool
}

// Tightening is what a change of an effective value takes away. The zero Cut takes nothing. Cuts can be compared.
type Tightening struct {
	// lowered has the new limit of each bound that the change lowers.
	lowered [boundCount]struct {
		is bool
		to int64
	}
	// DropsCluster means that a cluster leaves a list of clusters.
	DropsCluster bool
}

// CanDiscard reports whether some value of the policy makes the broker drop messages.
func (p *Policy) CanDiscard() bool { return p.impact != nil }

// Tightening compares two effective values. One that is unknown counts as the worst that it can be.
func (p *Policy) Tightening(before, after resource.Value) (cut Tightening) {
	if p.impact.copies {
		had, has := resource.Wire[[]string](before), resource.Wire[[]string](after)
		return Tightening{DropsCluster: before.Err != nil || after.Err != nil || len(notAmong(or(had, nil), or(has, nil))) > 0}
	}
	old, next := limits{}, p.impact.strictest
	if before.IsSet() {
		old = p.impact.limits(before)
	}
	if after.IsSet() {
		next = p.impact.limits(after)
	}
	for b, limit := range next {
		if was, limited := old[b]; limit >= 0 && (!limited || tighter(limit, was)) {
			cut.lowered[b].is, cut.lowered[b].to = true, limit
		}
	}
	return cut
}

// Discards reports whether the broker can drop messages that it kept before.
func (c Tightening) Discards() bool { return c != Tightening{} }

// limit gives the new limit of a bound, if the cut lowers it.
func (c Tightening) limit(b bound) (int64, bool) { return c.lowered[b].to, c.lowered[b].is }

// ReadDefault reads the value of a topic that neither it nor its namespace overrides.
func (p *Policy) ReadDefault(ctx context.Context, client adminapi.Client) resource.Value {
	if p == nil || p.impact == nil || p.impact.fallback == nil {
		return resource.Value{}
	}
	settings, err := BrokerSettings(ctx, client)
	switch {
	case adminapi.IsForbidden(err):
		return resource.Value{Err: errors.New("it is the broker's default, which only a superuser may read")}
	case err != nil:
		return resource.Value{Err: err}
	}
	return p.impact.fallback(settings)
}

// TimeToLiveKey is the one limit that a broker enforces while it loads a topic's policies. If the topic has ever had
// a global policy, Pulsar 4.0.7 does so before it has applied the local ones, so the inherited value counts for a moment.
const TimeToLiveKey resource.Key = "messageTTL"

// limitsOf adapts a function of a policy's wire type.
func limitsOf[W any](of func(W) limits) func(resource.Value) limits {
	return func(v resource.Value) limits { return of(or(resource.Wire[W](v), *new(W))) }
}

// lifetime is the impact of a policy that counts in the given seconds, and where 0 is for ever.
func lifetime(b bound, unit int64, setting string) *impact {
	return &impact{
		limits: limitsOf(func(count int64) limits {
			if count <= 0 {
				return nil
			}
			return limits{b: count * unit}
		}),
		strictest: limits{b: 0},
		fallback:  func(s Settings) resource.Value { return resource.ValueOf(max(s.number(setting), 0)) },
	}
}

var (
	timeToLiveImpact         = lifetime(unreadAge, 1, "ttlDurationDefaultInSeconds")
	subscriptionExpiryImpact = lifetime(idleSubscriptionAge, 60, "subscriptionExpirationTimeMinutes")
	clustersImpact           = &impact{copies: true}
)

// ListsClusters reports whether the policy's value is a list of clusters. Dropping one needs approval, because that cluster may delete its copy of the data.
func (p *Policy) ListsClusters() bool { return p.impact != nil && p.impact.copies }
