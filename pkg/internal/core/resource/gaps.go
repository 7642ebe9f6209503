package resource

import (
	"slices"
	"strings"
)

// Gaps describe the parts of a source that a run could not read. The planner consults them
// before it removes anything, because what cannot be read must not be treated as absent.
type Gaps struct {
	// Hold, if set, is why no resource or policy may be removed: anything could be declared in the unread part.
	Hold string
	// HoldAbsent, if set, is why a resource that is no longer declared must stay: its name may only be misspelt.
	HoldAbsent string
	// Skipped has, for each resource that a skipped file declares, the reason to keep it.
	Skipped map[ID]string
	// Partial is set when the user named single files instead of the whole source.
	Partial bool

	// States has every listed custom resource, and every unreadable file. Use StateOf to ask about an origin.
	States map[string]OriginState
	// CustomResources is set when the origins are custom resources, not files.
	CustomResources bool
	// UnservedKinds are the kinds of custom resource whose definitions are not installed.
	UnservedKinds []ObjectKind
	// Deletions has the current settings of each origin that is Deleting.
	Deletions map[string]DeletionSettings
}

// DeletionSettings are what a custom resource says about its own deletion.
type DeletionSettings struct {
	Keep, ForceDelete, Suspend bool
	// Template is set for a PulsarTemplate, whose settings apply to the resources that it generated.
	Template bool
}

// StateOf returns the state of an origin that a ledger record names.
func (g Gaps) StateOf(origin string) OriginState {
	state, isListed := g.States[origin]
	switch {
	case g.Partial:
		return state | NotNamed
	case isListed || !g.CustomResources:
		return state
	case slices.ContainsFunc(g.UnservedKinds, func(kind ObjectKind) bool { return strings.HasSuffix(origin, kind.ObjectName("")) }):
		return KindNotServed
	}
	return Vanished
}

// Any reports whether one of the origins is in a state.
func (g Gaps) Any(origins []string, state OriginState) bool {
	return slices.ContainsFunc(origins, func(origin string) bool { return g.StateOf(origin)&state != 0 })
}

// ReasonToKeep returns why the recorded origins of a resource may still declare something that the run
// has not seen, or "" if they do not. Current lists the origins from which the run did load the resource.
func (g Gaps) ReasonToKeep(recorded, current []string) string {
	if g.Hold != "" {
		return g.Hold
	}
	for _, origin := range recorded {
		switch state := g.StateOf(origin); {
		case state&Unreadable != 0:
			return origin + " could not be read"
		case state == KindNotServed:
			return "the kind of " + origin + " cannot be listed; install its custom resource definition"
		}
	}
	if g.Any(recorded, NotNamed) {
		if unseen := Without(recorded, current); len(unseen) > 0 {
			return unseen[0] + " was not among the files named"
		}
	}
	return ""
}

// Amend updates the recorded Meta of an undeclared resource from its custom resources that are being deleted.
// Their owner can still edit them to unblock the deletion, but no edit turns keeping into deleting.
func (g Gaps) Amend(recorded Meta) Meta {
	amended := recorded
	for i, settings := range g.deletionsOf(recorded) {
		amended.CleanUp = amended.CleanUp && !settings.Keep && !settings.Suspend
		// The first object replaces the recorded value, so that removing the annotation takes effect.
		// A template only adds to it, because the generated manifest may have had the annotation itself.
		amended.ForceDelete = settings.ForceDelete || amended.ForceDelete && (i > 0 || settings.Template)
	}
	return amended
}

// Suspends reports whether an undeclared resource has a custom resource that is being deleted with the suspend annotation.
func (g Gaps) Suspends(recorded Meta) bool {
	return slices.ContainsFunc(g.deletionsOf(recorded), func(settings DeletionSettings) bool { return settings.Suspend })
}

// deletionsOf returns the deletion settings that apply to a resource.
// For a generated resource only those of its template count, not those of the object that the template matched.
func (g Gaps) deletionsOf(recorded Meta) []DeletionSettings {
	var all []DeletionSettings
	for _, origin := range recorded.Files {
		if settings, found := g.Deletions[origin]; found && settings.Template == recorded.Generated {
			all = append(all, settings)
		}
	}
	return all
}

// Without removes from names one occurrence of each of the others. Files in different folders can share a base name.
func Without(names, others []string) []string {
	rest := slices.Clone(names)
	for _, other := range others {
		if i := slices.Index(rest, other); i >= 0 {
			rest = slices.Delete(rest, i, i+1)
		}
	}
	return rest
}
