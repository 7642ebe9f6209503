package resource

import (
	"slices"
	"strings"
)

// Gaps are what could not be seen of a source. What cannot be read is not absent.
type Gaps struct {
	// Hold is why anything at all may be declared out of sight.
	Hold string
	// HoldAbsent is why a resource that seems gone may only be misspelt.
	HoldAbsent string
	// Partial means that only some files were named.
	Partial bool
	// Unread are the base names of files that were skipped because they are empty or could not be parsed.
	Unread []string
	// Objects says of each custom resource whether it is being deleted. It is nil for a source of files.
	Objects map[string]bool
	// Terminating has what the custom resources that are being deleted ask for now, by file name.
	Terminating map[string]DeletionSettings
	// Unlisted are the endings of the file names of custom resources whose kind Kubernetes does not serve.
	Unlisted []string
	// Skipped gives, for a resource that a file declares although that file is not read, why it is not taken for gone.
	Skipped map[ID]string
}

// DeletionSettings are what a custom resource says about its own deletion.
type DeletionSettings struct {
	Keep, ForceDelete, Suspend bool
	// Template means that it is a PulsarTemplate, whose settings are about the resources that it generated.
	Template bool
}

// Amend returns a gone resource's recorded Meta as its terminating custom resources now state it.
// They can still be edited, which is how their owner frees a blocked deletion. An edit never turns keeping into deleting.
func (g Gaps) Amend(recorded Meta) Meta {
	amended := recorded
	for i, settings := range g.terminating(recorded) {
		amended.CleanUp = amended.CleanUp && !settings.Keep && !settings.Suspend
		amended.ForceDelete = settings.ForceDelete || amended.ForceDelete && (i > 0 || settings.Template)
	}
	return amended
}

// Suspends reports whether a terminating custom resource of a gone resource has the suspend annotation.
func (g Gaps) Suspends(recorded Meta) bool {
	return slices.ContainsFunc(g.terminating(recorded), func(settings DeletionSettings) bool { return settings.Suspend })
}

// terminating leaves out the object that a template matched, which has no say over what was generated for it.
func (g Gaps) terminating(recorded Meta) []DeletionSettings {
	var all []DeletionSettings
	for _, file := range recorded.Files {
		if settings, found := g.Terminating[file]; found && settings.Template == recorded.Generated {
			all = append(all, settings)
		}
	}
	return all
}

func (g Gaps) isUnlisted(file string) bool {
	return slices.ContainsFunc(g.Unlisted, func(ending string) bool { return strings.HasSuffix(file, ending) })
}

// ReasonToKeep returns why something that was declared in the recorded files may still
// be, out of sight. Seen are the files that declare the resource now.
func (g Gaps) ReasonToKeep(recorded, seen []string) string {
	if g.Hold != "" {
		return g.Hold
	}
	for _, file := range recorded {
		if slices.Contains(g.Unread, file) {
			return file + " could not be read"
		}
		if g.isUnlisted(file) {
			return "the kind of " + file + " cannot be listed; install its custom resource definition"
		}
	}
	if !g.Partial {
		return ""
	}
	if unseen := Without(recorded, seen); len(unseen) > 0 {
		return unseen[0] + " was not among the files named"
	}
	return ""
}

// Without takes one name away for each of the others. Files in different folders can share a base name.
func Without(names, others []string) []string {
	rest := slices.Clone(names)
	for _, other := range others {
		if i := slices.Index(rest, other); i >= 0 {
			rest = slices.Delete(rest, i, i+1)
		}
	}
	return rest
}

// Vanished reports whether one of the recorded custom resources has gone without waiting for us.
func (g Gaps) Vanished(recorded []string) bool {
	return g.Objects != nil && slices.ContainsFunc(recorded, func(name string) bool {
		_, listed := g.Objects[name]
		return !listed && !g.isUnlisted(name)
	})
}

// Deleting reports whether the going of what was recorded asks for its deletion. A file's going always does.
func (g Gaps) Deleting(recorded []string) bool {
	return g.Objects == nil || slices.ContainsFunc(recorded, func(name string) bool { return g.Objects[name] })
}
