package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/pulsar/admin"
)

const (
	brokerNamespace = "pulsar/system"
	workerNamespace = "public/functions"
)

// walk reads one kind after another, parents first.
type walk struct {
	Scope
	client adminapi.Client
	// surveys means that a failed read goes into unread, and that a root may be missing.
	surveys bool

	mu     sync.Mutex
	found  []*document
	unread []string
	// omitted counts the resources for each thing that was left out.
	omitted map[omission]int
	// skipped counts, by their sort, the objects that no export has.
	skipped map[string]int
}

func (w *walk) run(ctx context.Context) error {
	w.omitted, w.skipped = map[omission]int{}, map[string]int{}
	for _, root := range w.Roots {
		if w.isSystem(root) {
			return fmt.Errorf("%s holds the state of pulsync, the broker or the functions worker, and is never exported; name another", root.Name)
		}
	}
	for _, kind := range policy.Kinds() {
		ids, err := w.list(ctx, kind)
		if err == nil {
			err = w.each(ctx, ids, func(ctx context.Context, id resource.ID) error { return w.tolerate(w.read(ctx, kind, id)) })
		}
		if adminapi.IsForbidden(err) && kind.Superuser && len(w.Roots) == 0 {
			return fmt.Errorf("only a superuser can export the whole cluster; check the credentials, or name a tenant (%w)", err)
		}
		if err != nil {
			return err
		}
	}
	if w.surveys {
		return nil
	}
	var ids []resource.ID
	for _, d := range w.found {
		ids = append(ids, d.id)
	}
	return w.each(ctx, ids, w.noteUnlisted)
}

// noteUnlisted names or counts the objects in a resource that no list has returned.
func (w *walk) noteUnlisted(ctx context.Context, parent resource.ID) error {
	unlisted, err := policy.UnlistedIn(ctx, w.client, parent)
	if err != nil {
		return fmt.Errorf("cannot list all that is in %s: %w", parent, err)
	}
	for _, object := range unlisted {
		if object.Category != "" {
			w.skip(object.Category)
		} else {
			w.leaveOut(object.Name, object.Why)
		}
	}
	return nil
}

// each runs work on every resource, as many at a time as the connection allows, until one fails.
func (w *walk) each(ctx context.Context, ids []resource.ID, work func(context.Context, resource.ID) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cmp.Or(w.Concurrency, admin.Concurrency))
	for _, id := range ids {
		group.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return work(ctx, id)
		})
	}
	return group.Wait()
}

func (w *walk) isSystem(id resource.ID) bool {
	return id.Kind == resource.Namespace && slices.Contains([]string{w.SystemNamespace, brokerNamespace, workerNamespace}, id.Name)
}

func (w *walk) list(ctx context.Context, kind *policy.Kind) ([]resource.ID, error) {
	var parents []resource.ID
	parentKinds := kind.Name.Parents()
	if parentKinds == nil && len(w.Roots) == 0 {
		parents = append(parents, resource.ID{})
	}
	for _, d := range w.found {
		if slices.Contains(parentKinds, d.id.Kind) {
			parents = append(parents, d.id)
		}
	}
	ids := slices.DeleteFunc(slices.Clone(w.Roots), func(root resource.ID) bool { return root.Kind != kind.Name })
	listIn := func(ctx context.Context, parent resource.ID) error {
		listed, err := kind.List(ctx, w.client, parent)
		w.mu.Lock()
		defer w.mu.Unlock()
		switch {
		case err == nil:
			ids = append(ids, listed...)
		case adminapi.IsUnserved(err) && !kind.HoldsData && !kind.Name.IsAttached():
			w.omitted[omission{"every " + kind.Manifest, lacksEndpoint}] = 1
		case parent.Kind == "":
			return fmt.Errorf("cannot list every %s: %w", kind.Name, err)
		default:
			return fmt.Errorf("cannot list every %s in %s: %w", kind.Name, parent, err)
		}
		return nil
	}
	err := w.each(ctx, parents, func(ctx context.Context, parent resource.ID) error { return w.tolerate(listIn(ctx, parent)) })
	slices.SortFunc(ids, resource.ID.Compare)
	return slices.DeleteFunc(slices.Compact(ids), func(id resource.ID) bool {
		if w.isSystem(id) {
			w.skip("system namespaces")
		}
		return w.isSystem(id)
	}), err
}

func (w *walk) read(ctx context.Context, kind *policy.Kind, id resource.ID) error {
	if fault := kind.NameProblem(id); fault != "" && !w.surveys {
		w.leaveOut(policy.Describe(id), inexpressible+fault+andContent(kind))
		return nil
	}
	live := kind.ObserveForExport(ctx, policy.Target{Client: w.client, ID: id})
	isRoot := !w.surveys && slices.Contains(w.Roots, id)
	switch {
	case live.Err != nil:
		return fmt.Errorf("cannot read %s: %w", id, live.Err)
	case !live.Exists && isRoot:
		return fmt.Errorf("%s does not exist; check the name and the admin URL", id)
	case !live.Exists:
		w.leaveOut(policy.Describe(id), "the broker lists it, and says that it does not exist")
		return nil
	case live.Incomplete != "" && isRoot:
		return fmt.Errorf("%s, so it cannot be exported; finish deleting it", live.Incomplete)
	case live.Incomplete != "" && w.surveys && id.Kind == resource.Namespace:
		return fmt.Errorf("cannot read %s: %s", id, live.Incomplete)
	case live.Incomplete != "" && !w.surveys:
		w.leaveOut(policy.Describe(id), strings.Replace(live.Incomplete, id.String(), "it", 1)+andContent(kind))
		return nil
	}
	d := &document{id: id, kind: kind, values: live.Values, exported: resource.Values{}}
	if kind.HasCode() {
		w.leaveOutPolicy(d, "code", "add its location before applying this to another cluster")
	}
	for _, p := range kind.Policies {
		switch err := live.Read[p.Name]; {
		case err == nil:
		case adminapi.IsForbidden(err) && p.SuperuserRead:
			w.leaveOutPolicy(d, p.Name, needsSuperuser)
		case adminapi.IsForbidden(err) && kind.Superuser:
			d.unreadable = true
		case adminapi.IsUnserved(err):
			w.leaveOutPolicy(d, p.Name, lacksEndpoint)
		case errors.Is(err, policy.ErrKeepsNoPolicies):
			w.leaveOutPolicy(d, p.Name, policy.ErrKeepsNoPolicies.Error())
		default:
			if err := w.tolerate(fmt.Errorf("cannot read %s of %s: %w", p.Name, id, err)); err != nil {
				return err
			}
		}
	}
	for _, key := range d.inTableOrder(live.Values) {
		if kind.HasSecret(key, live.Values[key]) {
			w.leaveOutValue(d, string(key), holdsSecret)
		} else {
			d.exported[key] = live.Values[key]
		}
	}
	if d.unreadable {
		w.leaveOut(policy.Describe(id), needsSuperuser)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.found = append(w.found, d)
	return nil
}

// andContent ends the reason for leaving out a resource that was not looked into.
func andContent(kind *policy.Kind) string {
	if slices.ContainsFunc(policy.Kinds(), func(child *policy.Kind) bool { return slices.Contains(child.Name.Parents(), kind.Name) }) {
		return "; what it holds is left out too"
	}
	return ""
}

func (w *walk) systemTenants() map[string]bool {
	tenants := map[string]bool{}
	for _, namespace := range []string{w.SystemNamespace, brokerNamespace} {
		tenants[resource.ID{Kind: resource.Namespace, Name: namespace}.Tenant()] = true
	}
	return tenants
}

// documents leaves out what could not be read, and a tenant that exists only for a system namespace.
func (w *walk) documents() []*document {
	onlySystem := w.systemTenants()
	for _, d := range w.found {
		if d.id.Kind == resource.Namespace {
			delete(onlySystem, d.id.Tenant())
		}
	}
	return slices.DeleteFunc(w.found, func(d *document) bool {
		isSystem := d.id.Kind == resource.Tenant && onlySystem[d.id.Name]
		if isSystem {
			w.skip("tenants of system namespaces")
		}
		return d.unreadable || isSystem
	})
}
