package load

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pulsync/pulsync/pkg/internal/base/decode"
	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/source"
)

const hasErrors = "the source has errors"

// uncertainty records that a fault leaves it unknown what some part of the source declares.
type uncertainty struct {
	// stopsWrites is set when the unknown part could be about any resource.
	stopsWrites bool
	// hold, if set, is why nothing may be removed.
	hold string
	// unreadable names the origins whose earlier declarations must be kept.
	unreadable []string
}

// fatal reports errors that leave it unknown which resources are declared.
func (l *loader) fatal(problems ...diag.Problem) {
	l.Problems, l.stopsWrites, l.hold = append(l.Problems, problems...), true, hasErrors
}

// findGaps is the last step of a load. It decides how far the faults reach, and fills in Result.Gaps and Result.Unusable.
func (l *loader) findGaps() {
	l.Gaps.Partial, l.Gaps.States = l.snapshot.Partial, map[string]resource.OriginState{}
	if kubernetes := l.snapshot.Kubernetes; kubernetes != nil {
		l.listObjects(kubernetes)
	}
	if l.snapshot.IsolatesFaults() {
		for _, problem := range l.Problems.Of(diag.Error) {
			if _, isOrigin := l.Gaps.States[problem.File]; isOrigin {
				l.unreadable = append(l.unreadable, problem.File)
			} else {
				// An error outside the origins, such as one in a values file, could affect any of them.
				l.Gaps.Hold = hasErrors
			}
		}
	} else {
		l.Unusable, l.Gaps.Hold = l.stopsWrites, l.hold
		if l.Problems.HasErrors() {
			l.Gaps.HoldAbsent = hasErrors
		}
	}
	for _, origin := range l.unreadable {
		l.Gaps.States[origin] |= resource.Unreadable
	}
}

// listObjects records which custom resources exist, and what those that are being deleted say about their deletion.
func (l *loader) listObjects(kubernetes *source.Kubernetes) {
	l.Gaps.CustomResources, l.Gaps.UnservedKinds, l.Gaps.Deletions = true, kubernetes.UnservedKinds, map[string]resource.DeletionSettings{}
	for _, object := range l.snapshot.Documents {
		l.Gaps.States[object.Origin()] = resource.Present
	}
	for _, object := range kubernetes.Deleting {
		origin := object.Origin()
		l.Gaps.States[origin] = resource.Deleting
		syntaxErrors := decode.EachDocument(origin, object.Data, func(root *yaml.Node) { l.readDeletionSettings(origin, root) })
		l.Problems = append(l.Problems, syntaxErrors...)
	}
}

func (l *loader) readDeletionSettings(origin string, root *yaml.Node) {
	kind := decode.ChildText(root, "kind")
	doc := parse(origin, root, policy.Native, kind)
	settings, lifecycle := doc.settings(), doc.common.LifecyclePolicy
	l.Gaps.Deletions[origin] = resource.DeletionSettings{
		Keep:        settings.mark.effect >= notDeleted || lifecycle != nil && *lifecycle != cleanUpAfterDeletion,
		ForceDelete: settings.forceDelete, Suspend: settings.suspend, Template: kind == policy.TemplateManifest,
	}
	// An invalid lifecycle or annotation may have been meant to keep the resource. Other errors no longer matter.
	l.Problems = append(l.Problems, slices.DeleteFunc(doc.Problems.Of(diag.Error), func(p diag.Problem) bool {
		_, isLifecycle := diag.Nearest(strings.TrimPrefix(p.Field, "spec."), []string{"lifecyclePolicy"})
		return !isLifecycle && !strings.HasPrefix(p.Field, annotationField(""))
	})...)
}

func errorAt(at diag.Place, message, remedy string) diag.Problem {
	return diag.Problem{Severity: diag.Error, Place: at, Message: message, Remedy: remedy}
}
