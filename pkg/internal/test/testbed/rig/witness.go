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
)

// Witness keeps what a rig's pulsync shows to anyone.
type Witness struct {
	rig     *Rig
	logFile string
	shown   map[string]string
}

// Witness replaces the rig's App with one whose debug log is kept.
func (r *Rig) Witness() *Witness {
	r.T.Helper()
	log, err := os.Create(filepath.Join(r.T.TempDir(), "log"))
	r.check(err)
	r.T.Cleanup(func() { _ = log.Close() })
	r.App = r.newApp(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	return &Witness{rig: r, logFile: log.Name(), shown: map[string]string{}}
}

// Saw keeps a text that was shown at a place.
func (w *Witness) Saw(place, text string) { w.shown[place] += text + "\n" }

// SawRun keeps a run in every format, and as a pull request's comment.
func (w *Witness) SawRun(run *Run) *Run {
	w.rig.T.Helper()
	var text strings.Builder
	w.rig.check(run.JSON(&text))
	w.rig.check(run.Markdown(&text))
	w.Saw("report", run.String()+text.String())
	w.Saw("comment", report.Comment{Own: run.Report, Existing: run.Report, Resolved: run.Report}.Markdown(1<<20))
	return run
}

// Judge adds the log, the metrics, the ledger and the outcomes. It demands that no place has any of
// the secrets, and that each place in evidence has its text, which proves that it came close to one.
func (w *Witness) Judge(evidence map[string]string, secrets ...string) {
	r := w.rig
	r.T.Helper()
	log, err := os.ReadFile(w.logFile)
	r.check(err)
	w.Saw("log", string(log))
	metrics := httptest.NewRecorder()
	r.App.Metrics.Handler().ServeHTTP(metrics, httptest.NewRequest(http.MethodGet, "/", nil))
	w.Saw("metrics", metrics.Body.String())
	for _, topic := range []string{"ledger", "outcomes"} {
		for _, message := range r.Messages(r.System() + "/" + topic) {
			w.Saw(topic, fmt.Sprint(message.Key(), message.Properties(), string(message.Payload())))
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
