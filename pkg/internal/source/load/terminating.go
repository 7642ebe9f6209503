package load

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pulsync/pulsync/pkg/internal/base/decode"
	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// readTerminating reads what the custom resources that are being deleted say about their deletion.
func (l *loader) readTerminating() {
	l.Gaps.Terminating = map[string]resource.DeletionSettings{}
	for _, file := range l.snapshot.Deleting {
		l.Problems = append(l.Problems, decode.EachDocument(file.Path, file.Data, func(root *yaml.Node) {
			kind := decode.ChildText(root, "kind")
			doc := parse(file.Path, root, policy.Native, kind)
			asks, lifecycle := doc.settings(), doc.common.LifecyclePolicy
			l.Gaps.Terminating[file.Path] = resource.DeletionSettings{
				Keep:        asks.mark.effect >= notDeleted || lifecycle != nil && *lifecycle != cleanUpAfterDeletion,
				ForceDelete: asks.forceDelete, Suspend: asks.suspend, Template: kind == policy.TemplateManifest,
			}
			// A setting that cannot be read may have meant to keep the resource. Other faults no longer matter.
			l.Problems = append(l.Problems, slices.DeleteFunc(doc.Problems.Of(diag.Error), func(p diag.Problem) bool {
				_, isLifecycle := diag.Nearest(strings.TrimPrefix(p.Field, "spec."), []string{"lifecyclePolicy"})
				return !isLifecycle && !strings.HasPrefix(p.Field, annotationField(""))
			})...)
		})...)
	}
}
