package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// maxMeasured bounds the topics that one plan looks at for its namespaces' changes, because measuring a topic loads it.
const maxMeasured = 1000

var errTooMany = fmt.Errorf("a plan measures at most %d topics", maxMeasured)

// shift is a topic's effective value before and after a step.
type shift struct {
	topic         resource.ID
	before, after Effective
	// atLoad means that the topic's own value hides After, except while the broker loads the topic.
	atLoad bool
}

func (s shift) isOpen() bool { return s.before.isOpen() || s.after.isOpen() }

// forecast finds the changes that lower an effective limit, and what that drops from each topic that they reach.
// It starts afresh at each call, since an earlier one may have lacked facts.
func (x examiner) forecast() {
	var limited []*Resource
	for _, r := range x.Resources {
		if len(limitChanges(r)) > 0 {
			limited, r.afterTopics = append(limited, r), false
		}
	}
	x.orderNamespaces(limited)
	room := maxMeasured
	for _, r := range limited {
		for _, change := range limitChanges(r) {
			change.Discards, change.needs, change.Impacts, change.unmeasured = false, nil, nil, nil
			x.judge(r, change, &room)
		}
	}
	for _, r := range x.Resources {
		if policy.IsPersistentTopic(r.ID) {
			x.judgeGlobal(r)
		}
	}
}

// limitChanges are the changes to an existing resource whose policies can discard messages.
func limitChanges(r *Resource) []*Change {
	if !r.Live.Exists || r.ID.Kind == resource.Topic && !policy.IsPersistentTopic(r.ID) {
		return nil
	}
	return slices.DeleteFunc(r.Writable(), func(c *Change) bool { return !r.Kind().Policy(c.Key).CanDiscard() })
}

// shiftOf compares the live effective value with that after the written settings.
func (x examiner) shiftOf(id resource.ID, p *policy.Policy, written ...Setting) shift {
	s := shift{topic: id, after: x.effective(id, resource.Key(p.Name), written...)}
	// A value that keeps everything cuts nothing, so what it replaces need not be read.
	if s.before.Err = errUnneeded; !s.after.isOpen() && p.Tightening(s.before.Value, s.after.Value).Discards() {
		s.before = x.effective(id, resource.Key(p.Name))
	}
	return s
}

var errUnneeded = errors.New("it was not read")

// cutOf is what a shift takes away. One that lacks facts takes nothing until they have been read.
func cutOf(p *policy.Policy, s shift) policy.Tightening {
	if s.isOpen() {
		return policy.Tightening{}
	}
	return p.Tightening(s.before.Value, s.after.Value)
}

// relies reports whether the first settings, written alone, would take more from a topic than together with the others.
func (x examiner) relies(topic resource.ID, p *policy.Policy, first, others []Setting) bool {
	if len(first) == 0 || len(others) == 0 {
		return false
	}
	alone := cutOf(p, x.shiftOf(topic, p, first...))
	return alone.Discards() && alone != cutOf(p, x.shiftOf(topic, p, slices.Concat(first, others)...))
}

// orderNamespaces gives a namespace its turn after its topics if they take over a limit that it lowers.
// The broker enforces some limits at the write, so a moment in between would be enough to lose messages.
// A namespace stays first if a topic relies on it in turn, or if it has a policy that must go first.
func (x examiner) orderNamespaces(limited []*Resource) {
	staysFirst := map[*Resource]bool{}
	for _, topic := range limited {
		id, _ := topic.ID.Parent()
		namespace := x.byID[id]
		if topic.ID.Kind != resource.Topic || namespace == nil {
			continue
		}
		for _, change := range limitChanges(topic) {
			p, all := topic.Kind().Policy(change.Key), levels(topic.ID, change.Key)
			own, inherited := x.changed(all[:2]...), x.changed(all[2])
			namespace.afterTopics = namespace.afterTopics || x.relies(topic.ID, p, inherited, own)
			staysFirst[namespace] = staysFirst[namespace] || x.relies(topic.ID, p, own, inherited)
		}
	}
	for namespace, stays := range staysFirst {
		hasGate := slices.ContainsFunc(namespace.Writable(), func(c *Change) bool { return namespace.Kind().Policy(c.Key).Prerequisite })
		namespace.afterTopics = namespace.afterTopics && !stays && !hasGate
	}
}

// judge marks one change, and gives it its impact. Room is how many more topics of namespaces may be looked at.
func (x examiner) judge(r *Resource, change *Change, room *int) {
	p, own, all := r.Kind().Policy(change.Key), Setting{r.ID, change.Key}, levels(r.ID, change.Key)
	if x.isHidden(own) {
		return
	}
	whole := x.shiftOf(r.ID, p, x.changed(all...)...)
	cut := cutOf(p, whole)
	change.Discards = cut.Discards()
	change.InheritedBefore, change.InheritedAfter = inheritedBy(own, change.Before, whole.before), inheritedBy(own, p.InheritAsUnset(change.After), whole.after)
	var reached []shift
	var unlisted error
	switch {
	case cut.DropsCluster:
		change.Impacts = dropsCluster(r, change)
		return
	case r.ID.Kind == resource.Topic:
		reached = x.topicShifts(r, change)
	case cut.Discards():
		reached, unlisted = x.namespaceShifts(r, change, room)
	}
	x.measure(r, change, p, reached, unlisted)
}

// measure gives a change the impact of the shifts that it causes in a policy. Unlisted is why there may be more of them.
func (x examiner) measure(r *Resource, change *Change, p *policy.Policy, reached []shift, unlisted error) {
	var losses []topicLoss
	for _, s := range reached {
		switch cut := cutOf(p, s); {
		case cut.DropsCluster:
			change.Impacts = dropsCluster(r, change)
			return
		case cut.Discards():
			losses = append(losses, x.lossOf(s, cut))
		}
	}
	if unlisted != nil {
		losses = append(losses, topicLoss{Loss: policy.Loss{Err: unlisted}})
	}
	for _, loss := range losses {
		change.unmeasured = cmp.Or(change.unmeasured, loss.Err)
	}
	change.Impacts = impactsOf(r, change, losses)
}

// isHidden reports whether a topic's global setting has no effect here, before and after the plan, because its own is set.
func (x examiner) isHidden(s Setting) bool {
	local := Setting{s.ID, policy.LocalKey(s.Key)}
	return s != local && x.value(local, false).IsSet() && x.value(local, true).IsSet()
}

// inheritedBy is the effective value if the setting's own is unset and another one's is known to apply.
func inheritedBy(s Setting, own resource.Value, effective Effective) Effective {
	if !own.IsUnset() || !effective.IsSet() || effective.From == s || effective.From == (Setting{s.ID, policy.LocalKey(s.Key)}) {
		return Effective{}
	}
	return effective
}

// topicShifts gives the worst that a topic's change leads to, with the changes of its namespace that are written before it.
// The write of the topic's other scope may come later or fail, so the change is judged both with it and without.
func (x examiner) topicShifts(r *Resource, change *Change) []shift {
	p, own, all := r.Kind().Policy(change.Key), Setting{r.ID, change.Key}, levels(r.ID, change.Key)
	both, earlier := x.changed(all[:2]...), x.changed(all[2])
	if len(earlier) > 0 && x.byID[all[2].ID].afterTopics {
		earlier = nil
	}
	if x.relies(r.ID, p, both, earlier) || x.relies(r.ID, p, []Setting{own}, earlier) {
		change.needs = earlier
	}
	together := x.shiftOf(r.ID, p, slices.Concat(both, earlier)...)
	// A removal is sent only once the value that replaces it has been accepted.
	isReplaced := change.After.IsUnset() && slices.ContainsFunc(both, func(s Setting) bool { return x.planned(s).After.IsSet() })
	if len(both) == 1 || isReplaced || together.isOpen() || cutOf(p, together).Discards() {
		return []shift{together}
	}
	return []shift{x.shiftOf(r.ID, p, append(earlier, own)...)}
}

// namespaceShifts gives what a namespace's change does to each topic that inherits it at its turn, declared or not.
func (x examiner) namespaceShifts(r *Resource, change *Change, room *int) ([]shift, error) {
	p, own := r.Kind().Policy(change.Key), []Setting{{r.ID, change.Key}}
	listing, _ := x.facts.Topics.get(r.ID)
	if *room -= len(listing.Topics); *room < 0 {
		*room += len(listing.Topics)
		return nil, errTooMany
	}
	var reached []shift
	for _, topic := range listing.Topics {
		var earlier []Setting
		if r.afterTopics {
			earlier = x.changed(levels(topic, change.Key)[:2]...)
		}
		if x.relies(topic, p, own, earlier) {
			change.needs = append(change.needs, earlier...)
		}
		// A topic whose own policy cannot be read may inherit.
		if s := x.shiftOf(topic, p, slices.Concat(own, earlier)...); s.after.From.ID != topic || s.after.Err != nil {
			reached = append(reached, s)
		} else if change.Key == policy.TimeToLiveKey {
			reached = append(reached, x.inheritedAtLoad(topic, slices.Concat(own, earlier))...)
		}
	}
	return reached, listing.Err
}

// topicLoss is what one topic loses. Without a topic it stands for those of a namespace that were not looked at.
type topicLoss struct {
	topic  string
	atLoad bool
	policy.Loss
}

func (x examiner) lossOf(s shift, cut policy.Tightening) topicLoss {
	loss, _ := x.facts.Losses.get(LossQuestion{s.topic, cut, x.replayed[s.topic.Name]})
	if loss.Err == nil && loss.Messages > 0 && s.after.Err != nil {
		// The cut was measured at its worst, so only a topic that loses nothing by that is certain.
		loss.Err = fmt.Errorf("the value that would apply cannot be read: %w", s.after.Err)
	}
	return topicLoss{s.topic.Name, s.atLoad, loss}
}
