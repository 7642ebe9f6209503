package doctor

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/base/parallel"
	"github.com/pulsync/pulsync/pkg/internal/base/units"
	"github.com/pulsync/pulsync/pkg/internal/config"
	"github.com/pulsync/pulsync/pkg/internal/handler/remotes"
	"github.com/pulsync/pulsync/pkg/internal/handler/webhook"
	"github.com/pulsync/pulsync/pkg/internal/reconcile"
	"github.com/pulsync/pulsync/pkg/internal/source"
	"github.com/pulsync/pulsync/pkg/internal/source/kube"
	"github.com/pulsync/pulsync/pkg/internal/source/load"
)

// sourceResult has the checks of one source, and what it declares. loaded is nil if its manifests were not read.
type sourceResult struct {
	checks []Check
	loaded *load.Result
}

// sourceCheck checks one source.
type sourceCheck struct {
	*reconcile.App
	settings config.Source
	opener   *remotes.Opener
	// A check that has been given up may still store these.
	snapshot atomic.Pointer[source.Snapshot]
	loaded   atomic.Pointer[load.Result]
}

func checkSources(ctx context.Context, a *reconcile.App) []sourceResult {
	opener, sources := new(remotes.Opener), a.Config.Triggered()
	return parallel.Map(len(sources), sources, func(settings config.Source) sourceResult {
		s := &sourceCheck{App: a, settings: settings, opener: opener}
		checks := runAll(ctx, s.links()...)
		if s.snapshot.Load() != nil {
			checks = append(checks, link{"manifests", "run `pulsync validate`", s.checkManifests}.run(ctx))
		}
		for i := range checks {
			checks[i].Source, checks[i].Message = settings.Name, settings.Reword(checks[i].Message)
		}
		return sourceResult{checks, s.loaded.Load()}
	})
}

func (s *sourceCheck) links() []link {
	if s.settings.Kubernetes != nil {
		return []link{{"Kubernetes", "check the source's kubernetes.kubeconfig and kubernetes.context, and the network", s.checkKubernetes}}
	}
	return []link{
		{"Git", "check PULSYNC_GIT_URL and the network", s.checkGit},
		{"forge token", "check PULSYNC_FORGE_URL and the network", s.checkForge},
		{"webhook", "check PULSYNC_WEBHOOK_SECRET_FILE", s.checkWebhook},
	}
}

func (s *sourceCheck) checkGit(ctx context.Context) Check {
	snapshot, err := s.opener.FetchHead(ctx, *s.settings.Git)
	if err != nil {
		return failure(err)
	}
	s.snapshot.Store(snapshot)
	return verdict(OK, "the branch %s is at %.8s, and has %s in %s", s.settings.Git.Branch, snapshot.Revision,
		units.Count(len(snapshot.Documents), "YAML or JSON file"), cmp.Or(s.settings.Git.Path, "its root"))
}

func (s *sourceCheck) checkForge(ctx context.Context) Check {
	client, err := s.opener.Forge(*s.settings.Git)
	switch {
	case err != nil:
		return failure(err)
	case client == nil:
		return verdict(Skipped, "none is in use, so commits get no status and pull requests no plan; PULSYNC_FORGE_TOKEN enables both")
	}
	mayWrite, err := client.CheckAccess(ctx)
	switch {
	case err != nil:
		return failure(err)
	case !mayWrite:
		return verdict(OK, "it may read the repository; the forge does not tell whether it may also set statuses and comment")
	}
	return verdict(OK, "it may set statuses and comment")
}

func (s *sourceCheck) checkWebhook(context.Context) Check {
	switch err := webhook.CheckSource(s.settings); {
	case err != nil:
		return failure(err)
	case s.settings.HasWebhook():
		return verdict(OK, "a secret is set; only the forge's log of deliveries shows whether it has the same one")
	case s.Config.SweepInterval == 0:
		return verdict(Warning, "no secret is set and sweeps are off, so a server would not notice a push; set PULSYNC_WEBHOOK_SECRET or PULSYNC_SWEEP_INTERVAL")
	}
	return verdict(Skipped, "no secret is set, so a server with this configuration polls the branch every %s; PULSYNC_WEBHOOK_SECRET enables the webhook",
		units.FormatSeconds(max(int64(s.Config.SweepInterval.Seconds()), 1)))
}

func (s *sourceCheck) checkKubernetes(ctx context.Context) Check {
	clusters, err := kube.NewClusters([]config.Source{s.settings}, nil)
	if err != nil {
		return failure(err)
	}
	client := clusters.Client(s.settings)
	if err := client.CheckAccess(ctx); err != nil {
		return failure(err)
	}
	if s.settings.IsSelector() {
		names, err := client.SourcesToCheck(ctx)
		switch {
		case err != nil:
			return failure(err)
		case len(names) == 0:
			return verdict(Warning, "no namespace has the labels %s; label one, or correct the source's kubernetes.namespaceSelector", s.settings.Kubernetes.NamespaceSelector)
		}
		return verdict(OK, "the definitions are installed, the roles suffice, and the selector matches %s", units.Count(len(names), "namespace"))
	}
	snapshot, err := (&kube.Source{Client: client}).Fetch(ctx)
	if err != nil {
		return failure(err)
	}
	s.snapshot.Store(snapshot)
	return verdict(OK, "the definitions are installed, and the roles suffice in the namespace %s", s.settings.Kubernetes.Namespace)
}

func (s *sourceCheck) checkManifests(ctx context.Context) Check {
	loaded, err := s.Load(ctx, reconcile.Job{Source: s.settings, Manifests: s.snapshot.Load()})
	if err != nil {
		return failure(err)
	}
	if !loaded.Unusable {
		s.loaded.Store(loaded)
	}
	switch errs := append(loaded.Problems.Of(diag.Error), loaded.SecretErrors...); {
	case len(errs) == 1:
		return verdict(Failed, "%s", errs[0])
	case len(errs) > 1:
		return verdict(Failed, "%s (`pulsync plan --source %s` lists all %d errors)", errs[0], s.settings.Name, len(errs))
	case len(loaded.Unresolved) > 0:
		return verdict(Failed, "the PulsarConnection %s cannot be used; `pulsync plan --source %s` says what it lacks", diag.NameSome(loaded.Unresolved), s.settings.Name)
	case len(loaded.Connections) > 0:
		return verdict(Warning, "they define connections, which are not checked here; run `pulsync plan --source %s`", s.settings.Name)
	case len(loaded.Resources) == 0 && s.settings.Git != nil:
		return verdict(Warning, "the branch declares no resource; check PULSYNC_GIT_PATH, or push the manifests")
	}
	return verdict(OK, "they declare %s", units.Count(len(loaded.Resources), "resource"))
}
