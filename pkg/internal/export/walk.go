package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/pulsync/pulsync/pkg/internal/admin"
	"github.com/pulsync/pulsync/pkg/internal/api"
	"github.com/pulsync/pulsync/pkg/internal/policy"
	"github.com/pulsync/pulsync/pkg/internal/resource"
)

const (
	brokerNamespace = "pulsar/system"
	workerNamespace = "public/functions"

	needsSuperuser = "only a superuser can read it"
	lacksEndpoint  = "this broker does not serve it"
)

// walk reads one kind after another, parents first.
type walk struct {
	Scope
	client api.Client
	// surveys means that a failed read goes into unread, and that a root may be missing.
	surveys bool

	mu     sync.Mutex
	found  []*document
	unread []string
	// omitted counts the resources for each thing that was left out.
	omitted map[omission]int
}

type omission struct{ what, why string }

func (w *walk) run(ctx context.Context) error {
	w.omitted = map[omission]int{}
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
		if api.IsForbidden(err) && kind.Superuser && len(w.Roots) == 0 {
			return fmt.Errorf("only a superuser can export the whole cluster; check the credentials, or name a tenant (%w)", err)
		}
		if err != nil {
			return err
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
	parentKinds := kind.ParentKinds()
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
		case api.IsUnserved(err) && !kind.HoldsData && !kind.Attached:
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
	return slices.DeleteFunc(slices.Compact(ids), w.isSystem), err
}

func (w *walk) read(ctx context.Context, kind *policy.Kind, id resource.ID) error {
	live := kind.Overrides(ctx, policy.Target{Client: w.client, ID: id})
	switch {
	case live.Err != nil:
		return fmt.Errorf("cannot read %s: %w", id, live.Err)
	case !live.Exists && !w.surveys && slices.Contains(w.Roots, id):
		return fmt.Errorf("%s does not exist; check the name and the admin URL", id)
	case !live.Exists:
		return nil
	}
	d := &document{id: id, kind: kind, spec: kind.NewSpec(id), values: live.Values}
	if kind.HasCode() {
		d.omissions = append(d.omissions, omission{"code", "add its location before applying this to another cluster"})
	}
	for _, p := range kind.Policies {
		switch err := live.Read[p.Name]; {
		case err == nil:
			d.fill(p, live.Values)
		case api.IsForbidden(err) && p.GatedRead:
			d.omissions = append(d.omissions, omission{p.Name, needsSuperuser})
		case api.IsForbidden(err) && kind.Superuser:
			d.unreadable = true
		case api.IsUnserved(err):
			d.omissions = append(d.omissions, omission{p.Name, lacksEndpoint})
		case errors.Is(err, policy.ErrKeepsNoPolicies):
			d.omissions = append(d.omissions, omission{p.Name, policy.ErrKeepsNoPolicies.Error()})
		default:
			if err := w.tolerate(fmt.Errorf("cannot read %s of %s: %w", p.Name, id, err)); err != nil {
				return err
			}
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.found = append(w.found, d)
	if d.unreadable {
		w.omitted[omission{id.String(), needsSuperuser}]++
	}
	for _, o := range d.omissions {
		w.omitted[omission{fmt.Sprintf("%s of a %s", o.what, kind.Manifest), o.why}]++
	}
	return nil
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
		return d.unreadable || d.id.Kind == resource.Tenant && onlySystem[d.id.Name]
	})
}

func (w *walk) warnings() []string {
	var warnings []string
	for o := range w.omitted {
		times := ""
		if w.omitted[o] > 1 {
			times = fmt.Sprintf(" %d times", w.omitted[o])
		}
		warnings = append(warnings, fmt.Sprintf("%s is left out%s: %s", o.what, times, o.why))
	}
	slices.Sort(warnings)
	return warnings
}
