package plan

import (
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

const expiresAtLoad = "; the broker applies the inherited TTL for a moment when it loads a topic that has had a global policy, so declare global.messageTTL too"

// shiftAtLoad compares a topic's effective TTL with the one that it has without its own, after the written settings.
func (x examiner) shiftAtLoad(topic resource.ID, written []Setting) shift {
	const key = policy.TimeToLiveKey
	return shift{topic: topic, before: x.effective(topic, key, written...), after: x.firstOf(levels(topic, key)[1:], written), atLoad: true}
}

// inheritedAtLoad gives what a namespace's TTL does to a topic that overrides it, if the topic has had a global policy.
func (x examiner) inheritedAtLoad(topic resource.ID, written []Setting) []shift {
	s := x.shiftAtLoad(topic, written)
	if s.after.From.ID == topic || !cutOf(policy.KindOf(topic.Kind).Policy(policy.TimeToLiveKey), s).Discards() {
		return nil
	}
	had, known := x.facts.HadGlobal.get(topic)
	if !known || !had.Exists && had.Err == nil {
		return nil
	}
	if had.Err != nil {
		s.after.Value = resource.Value{Err: had.Err}
	}
	return []shift{s}
}

// judgeGlobal finds a change that gives a topic a global policy, or another global TTL, while its own TTL is longer than the one that it inherits.
func (x examiner) judgeGlobal(r *Resource) {
	const key = policy.TimeToLiveKey
	change := r.Change(policy.GlobalKey(key))
	if i := slices.IndexFunc(r.Writable(), func(c *Change) bool { return c.Key != policy.LocalKey(c.Key) && c.Before.IsUnset() }); change == nil && i >= 0 {
		change = r.Writable()[i]
	}
	all := levels(r.ID, key)
	if change == nil || change.Failure != nil || discardsNow(change.Impacts) && r.Kind().Policy(change.Key).CanDiscard() || !x.value(all[0], true).IsSet() {
		return
	}
	p, s := r.Kind().Policy(key), x.shiftAtLoad(r.ID, x.changed(all...))
	switch {
	case !cutOf(p, s).Discards():
	case r.Live.Exists:
		change.unmeasured = nil
		x.measure(r, change, p, []shift{s}, nil)
	default:
		change.Impacts = impactsOf(r, change, []topicLoss{{topic: r.ID.Name, atLoad: true}})
	}
}
