package export

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/manifest"
)

// document is one manifest in the making.
type document struct {
	id   resource.ID
	kind *policy.Kind
	// values are all that the resource holds, and exported are those that the manifest has.
	values, exported resource.Values
	// moreRoles have the same access as a grant's own role, and share its manifest.
	moreRoles []string
	omissions []omission
	// unreadable means that it only leads to its children.
	unreadable bool
}

// spec is an addressable struct of the kind's spec type.
func (d *document) spec() reflect.Value {
	spec := d.kind.NewSpec(d.id)
	for _, p := range d.kind.Policies {
		p.Export(spec, d.exported)
	}
	if grant, isGrant := spec.Addr().Interface().(*manifest.PermissionSpec); isGrant {
		grant.Roles = append(grant.Roles, d.moreRoles...)
	}
	return spec
}

// compare puts a resource after its parent, and a topic's subscriptions and grants right after it.
func (d *document) compare(other *document) int {
	group := func(d *document) int {
		if parent, ok := d.id.Parent(); ok && (d.kind.Name.IsAttached() || parent.Kind == resource.Topic) {
			return policy.Stage(parent.Kind)
		}
		return policy.Stage(d.id.Kind)
	}
	return cmp.Or(
		cmp.Compare(d.id.Tenant(), other.id.Tenant()), cmp.Compare(d.id.Namespace(), other.id.Namespace()),
		cmp.Compare(group(d), group(other)), cmp.Compare(d.id.Name, other.id.Name),
		cmp.Compare(policy.Stage(d.id.Kind), policy.Stage(other.id.Kind)), cmp.Compare(d.id.Part, other.id.Part),
	)
}

// mergeGrants sorts the documents, and makes one of the roles that have the same access to the same target.
func mergeGrants(documents []*document) []*document {
	slices.SortFunc(documents, (*document).compare)
	first := map[string]*document{}
	return slices.DeleteFunc(documents, func(d *document) bool {
		grant, isGrant := d.spec().Addr().Interface().(*manifest.PermissionSpec)
		if !isGrant {
			return false
		}
		access := *grant
		access.Roles = nil
		key := resource.ValueOf(access).JSON
		if first[key] == nil {
			first[key] = d
			return false
		}
		first[key].moreRoles = append(first[key].moreRoles, grant.Roles...)
		return true
	})
}

// maxName is the length of a Kubernetes label, so that a name can serve as one.
const maxName = 63

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

func (d *document) slug() string {
	words := d.id.Path() + " " + d.id.Part
	if d.kind.Name.IsAttached() {
		words = d.id.Path() + " " + resource.Key(d.id.Part).Item()
	}
	return strings.Trim(notInName.ReplaceAllString(strings.ToLower(words), "-"), "-")
}

// names gives each document a metadata.name that Kubernetes accepts and no other of its kind has.
func names(documents []*document) map[*document]string {
	uses := map[string]int{}
	for _, d := range documents {
		uses[d.kind.Manifest+d.slug()]++
	}
	named := map[*document]string{}
	for _, d := range documents {
		name := d.slug()
		if name == "" || len(name) > maxName || uses[d.kind.Manifest+name] > 1 {
			digest := resource.Digest(d.id.Name, d.id.Part)[:10]
			name = strings.TrimLeft(fmt.Sprintf("%.*s-%s", maxName-len(digest)-1, name, digest), "-")
		}
		named[d] = name
	}
	return named
}
