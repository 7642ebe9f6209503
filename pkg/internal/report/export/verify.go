package export

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/core/policy"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/internal/source/load"
)

// verify reads each document back as `pulsync validate` does, because the broker stores names and values that no
// manifest may have. It leaves out each value that is refused or comes back as another, and each resource that is refused.
func (w *walk) verify(documents []*document) []*document {
	tenants := map[string]*document{}
	return slices.DeleteFunc(documents, func(d *document) bool {
		// A namespace's clusters are checked against its tenant's, which the walk has put first.
		var context []*document
		if tenant := tenants[d.id.Tenant()]; tenant != nil && d.id.Kind == resource.Namespace {
			context = append(context, tenant)
		}
		if faults := w.dropFaultyValues(d, context); len(faults) > 0 {
			w.leaveOut(policy.Describe(d.id), inexpressible+faults[0])
			return true
		}
		if d.id.Kind == resource.Tenant {
			tenants[d.id.Name] = d
		}
		return false
	})
}

// dropFaultyValues keeps as many of a document's values as it can, and returns the faults that remain.
func (w *walk) dropFaultyValues(d *document, context []*document) []string {
	if len(w.faults(d, context)) == 0 {
		return nil
	}
	// The values are added one at a time, so that of two which cannot stand together only the later one goes.
	all, reasons := d.exported, map[resource.Key]string{}
	d.exported = resource.Values{}
	known := w.faults(d, context)
	for waiting := d.inTableOrder(all); ; {
		before := len(waiting)
		waiting = slices.DeleteFunc(waiting, func(key resource.Key) bool {
			d.exported[key] = all[key]
			faults := w.faults(d, context)
			if i := slices.IndexFunc(faults, func(fault string) bool { return !slices.Contains(known, fault) }); i >= 0 {
				delete(d.exported, key)
				reasons[key] = faults[i]
				return false
			}
			known = faults
			delete(reasons, key)
			return true
		})
		// A value may have been refused only for lack of a later one, so the rest get another turn.
		if len(waiting) == before {
			break
		}
	}
	if len(known) == 0 {
		for _, key := range d.inTableOrder(all) {
			if reason, dropped := reasons[key]; dropped {
				w.leaveOutValue(d, string(key), inexpressible+reason)
			}
		}
	}
	return known
}

// inTableOrder sorts keys as the kind lists its policies, which puts retention before the quotas that it bounds.
func (d *document) inTableOrder(values resource.Values) []resource.Key {
	return slices.SortedStableFunc(slices.Values(slices.Sorted(maps.Keys(values))), func(a, b resource.Key) int {
		return slices.Index(d.kind.Policies, d.kind.Policy(a)) - slices.Index(d.kind.Policies, d.kind.Policy(b))
	})
}

// faults are the errors in a document's manifest, or else the ways in which it differs from the live resource.
func (w *walk) faults(d *document, context []*document) (faults []string) {
	var texts []string
	for _, each := range append(slices.Clip(context), d) {
		text, err := each.yaml("any")
		if err != nil {
			return []string{err.Error()}
		}
		texts = append(texts, text)
	}
	loaded := w.load(File{Path: "export.yaml", Text: strings.Join(texts, separator)})
	for _, problem := range loaded.Problems.Of(diag.Error) {
		faults = append(faults, strings.TrimPrefix(problem.Field+": "+problem.Message, ": "))
	}
	if len(faults) > 0 {
		return faults
	}
	i := slices.IndexFunc(loaded.Resources, func(declared *resource.Declared) bool { return declared.ID == d.id })
	if i < 0 {
		return []string{"its name would be read as another"}
	}
	for _, key := range d.kind.Differences(loaded.Resources[i].Values, d.exported, d.values) {
		faults = append(faults, fmt.Sprintf("%s would be read as %s, and is %s", key, d.kind.Show(key, loaded.Resources[i].Values[key]), d.kind.Show(key, d.values[key])))
	}
	return faults
}

func (w *walk) load(files ...File) *load.Result {
	snapshot := &source.Snapshot{}
	for _, file := range files {
		snapshot.Files = append(snapshot.Files, source.File{Path: file.Path, Data: []byte(file.Text)})
	}
	return load.Load(snapshot, load.Options{Config: &config.Config{SystemNamespace: w.SystemNamespace}, Local: true, Offline: true})
}
