package crchange

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/core/result"
	"github.com/pulsync/pulsync/pkg/internal/source/kube"
	"github.com/pulsync/pulsync/pkg/manifest"
)

const operatorFinalizer = "cloud.streamnative.io/finalizer"

// Reporter writes a job's result to the custom resources that the job read.
type Reporter struct {
	Source *kube.Source
	// SwapsFinalizers also removes the finalizer of pulsar-resources-operator, if the job had no error.
	SwapsFinalizers bool
}

// Report updates each object's status, and removes pulsync's finalizer from those whose deletion is done.
func (r Reporter) Report(ctx context.Context, job *result.Job) error {
	// If the job stopped before it fetched the source, this lists the objects, so that new ones can say why.
	objects, err := r.Source.Objects(ctx)
	if err != nil {
		return nil //nolint:nilerr // the job has an error of its own, probably this one
	}
	var remove []string
	if r.SwapsFinalizers && job.Err == nil {
		remove = []string{operatorFinalizer}
	}
	summary, client := summarize(job, objects), r.Source.Client
	return kube.PatchEach(objects, func(o *kube.Object) (err error) {
		first := r.Source.FirstSeen(o)
		keep := summary.keepsFinalizer(o, first)
		// An object that appeared during the job gets its status from the job that it has triggered.
		if first != nil && keep {
			if status, changed := summary.statusOf(o, first.Generation); changed {
				err = client.SetStatus(ctx, o, status)
			}
		}
		return errors.Join(err, client.SetFinalizer(ctx, o, keep, remove...))
	})
}

// summary is a job's result, arranged for deciding about one object at a time.
type summary struct {
	findings findings
	// stopped is the error that stopped a run, if any.
	stopped error
	// unchecked is set if the job could not check a cluster. It is the message for the deletions that must wait for that.
	unchecked string
	// usedConnections are those that an object names, and those on which an object that is being deleted still has claims.
	usedConnections map[string]bool
	// deletionsWait is set if an object other than a connection waits for pulsync's finalizer.
	deletionsWait bool
}

func summarize(job *result.Job, objects []*kube.Object) *summary {
	s := &summary{findings: findingsOf(job), stopped: job.Stopped(), usedConnections: map[string]bool{}}
	isDeleting, isConnection := map[string]bool{}, map[string]bool{}
	for _, o := range objects {
		var spec struct{ ConnectionRef, DestinationConnectionRef manifest.Reference }
		if json.Unmarshal(o.Spec, &spec) == nil {
			s.usedConnections[spec.ConnectionRef.Name], s.usedConnections[spec.DestinationConnectionRef.Name] = true, true
		}
		isDeleting[o.Origin()], isConnection[o.Origin()] = o.IsDeleting(), o.IsConnection()
		s.deletionsWait = s.deletionsWait || o.IsDeleting() && o.HasFinalizer() && !o.IsConnection()
	}
	for _, run := range job.Runs {
		for _, record := range run.Records {
			if slices.ContainsFunc(record.Files, func(origin string) bool { return isDeleting[origin] }) {
				s.usedConnections[run.Connection] = true
			}
		}
	}
	if job.Incomplete {
		lines := []string{"the deletion waits, because a cluster where its resources may be could not be looked at"}
		for _, problem := range job.Problems {
			if isConnection[problem.File] && problem.Severity != diag.Note {
				problem.Line = 0
				lines = append(lines, problem.String())
			}
		}
		s.unchecked = message(append(lines, "repair that connection, or remove this object's finalizer to leave its resources on the broker")...)
	}
	return s
}

// keepsFinalizer reports whether an object must have pulsync's finalizer after the job. First is the object as the job first saw it.
func (s *summary) keepsFinalizer(o, first *kube.Object) bool {
	switch {
	case !o.IsDeleting():
		return true
	case !o.HasFinalizer():
		return false
	case first == nil || !first.IsDeleting():
		// The deletion began during the job, so some runs have not seen it.
		return true
	case s.stopped != nil || s.findings.of(o).recorded:
		return true
	case o.IsConnection():
		// An unchecked cluster alone does not hold a connection, because deleting a broken one is a way to fix that.
		return s.usedConnections[o.Name] || s.unchecked != "" && s.deletionsWait
	}
	return s.unchecked != ""
}
