package rig

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/report"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

// LeakCheck collects everything that a rig's pulsync outputs, in order to search it for secrets.
type LeakCheck struct {
	rig     *Rig
	logFile string
	shown   map[string]string
}

// NewLeakCheck starts collecting. It replaces the rig's App with one that writes a debug log.
func (r *Rig) NewLeakCheck() *LeakCheck {
	r.T.Helper()
	log := must.Value(os.Create(filepath.Join(r.T.TempDir(), "log")))(r.T)
	r.T.Cleanup(func() { _ = log.Close() })
	r.App = r.newApp(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	return &LeakCheck{rig: r, logFile: log.Name(), shown: map[string]string{}}
}

// Record adds a text to the output collected for a place, such as "report".
func (w *LeakCheck) Record(place, text string) { w.shown[place] += text + "\n" }

// RecordRun adds a run's report in every format, and as a pull request's comment.
func (w *LeakCheck) RecordRun(run *Run) *Run {
	w.rig.T.Helper()
	var text strings.Builder
	must.NoError(w.rig.T, report.WriteJSON(&text, run.Report))
	must.NoError(w.rig.T, run.Markdown(&text))
	w.Record("report", run.String()+text.String())
	w.Record("comment", report.Comment{Own: run.Report, Existing: run.Report, Resolved: run.Report}.Markdown(1<<20))
	return run
}

// WantNoSecrets adds the log, the metrics, the ledger and the outcomes, and fails the test if any place shows a secret.
// evidence maps places to a text that each must show, which proves that the place did report on the value with the secret.
func (w *LeakCheck) WantNoSecrets(evidence map[string]string, secrets ...string) {
	r := w.rig
	r.T.Helper()
	w.Record("log", must.ReadFile(r.T, w.logFile))
	metrics := httptest.NewRecorder()
	r.App.Metrics.Handler().ServeHTTP(metrics, httptest.NewRequest(http.MethodGet, "/", nil))
	w.Record("metrics", metrics.Body.String())
	for _, topic := range []string{"ledger", "outcomes"} {
		for _, message := range r.Messages(r.System() + "/" + topic) {
			w.Record(topic, fmt.Sprint(message.Key(), message.Properties(), string(message.Payload())))
		}
	}

	for place, want := range evidence {
		if !strings.Contains(w.shown[place], want) {
			r.T.Errorf("%s lacks %q:\n%s", place, want, w.shown[place])
		}
	}
	for place, text := range w.shown {
		for _, secret := range secrets {
			if at := strings.Index(text, secret); at >= 0 {
				r.T.Errorf("%s shows a secret: %q", place, text[max(at-150, 0):min(at+50, len(text))])
			}
		}
	}
}
