package hosttest

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
)

// escapes would change a terminal's title, clear its screen, and reverse its text.
const escapes = "\x1b]0;title\a\u009b2J\x7f\u202e"

// thirdParties are the servers that pulsync sends secrets to: a Git server, a forge, an OAuth2 issuer and a gateway to the broker.
// Each requires its exact secret, and can be made to refuse a request with an error that echoes it.
type thirdParties struct {
	*httptest.Server
	// echoes matches the "METHOD path" of the requests to refuse.
	echoes atomic.Pointer[regexp.Regexp]

	mu             sync.Mutex
	posted, echoed strings.Builder
}

func newThirdParties(h *host, secrets map[string]string) *thirdParties {
	o := &thirdParties{}
	o.echo("^$")
	broker, err := url.Parse(h.Broker.AdminURL)
	must.NoError(h.T, err)
	programs, err := h.repo.Git("--exec-path")
	must.NoError(h.T, err)
	git := &cgi.Handler{Root: "/git", Path: filepath.Join(programs, "git-http-backend"), Env: []string{"GIT_PROJECT_ROOT=" + h.repo.Dir, "GIT_HTTP_EXPORT_ALL=1"}}

	mux := http.NewServeMux()
	guarded := func(pattern, secret string, next http.HandlerFunc) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if _, password, _ := r.BasicAuth(); password != secret && r.Header.Get("Authorization") != "Bearer "+secret {
				http.Error(w, "who are you?", http.StatusUnauthorized)
				return
			}
			next(w, r)
		})
	}
	reply := func(body string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = io.WriteString(w, strings.ReplaceAll(body, "$HOST", r.Host))
		}
	}
	mux.Handle("/admin/", httputil.NewSingleHostReverseProxy(broker))
	// The broker may have no functions worker, and a sink's secrets are sent only if it is absent.
	mux.HandleFunc("GET /admin/v3/sinks/{tenant}/{namespace}/{name}", func(w http.ResponseWriter, _ *http.Request) { refuse(w, http.StatusNotFound, "Sink doesn't exist") })
	mux.Handle("/issuer/.well-known/", reply(`{"token_endpoint":"http://$HOST/issuer/token"}`))
	guarded("/issuer/token", secrets["OAuth2 secret"], reply(`{"token_type":"Bearer","access_token":"`+secrets["broker token"]+`"}`))
	guarded("/git/", secrets["Git token"], git.ServeHTTP)
	forge := secrets["forge token"]
	guarded("GET /forge/user", forge, reply(`{"id":1}`))
	guarded("GET /forge/repos/o/r/issues/", forge, reply(`[]`))
	guarded("GET /forge/repos/o/r/pulls/1", forge, reply(`{"state":"open","head":{"repo":{"id":1}},"base":{"ref":"main","repo":{"id":1}}}`))
	guarded("POST /forge/", forge, func(w http.ResponseWriter, r *http.Request) {
		o.note(&o.posted, r)
		reply(`{"id":1,"user":{"id":1}}`)(w, r)
	})
	o.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if o.echoes.Load().MatchString(r.Method + " " + r.URL.Path) {
			refuse(w, http.StatusBadRequest, "echo "+escapes+o.note(&o.echoed, r))
			return
		}
		mux.ServeHTTP(w, r)
	}))
	h.T.Cleanup(o.Close)
	return o
}

func refuse(w http.ResponseWriter, status int, reason string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"reason": reason})
}

func (o *thirdParties) echo(requests string) { o.echoes.Store(regexp.MustCompile(requests)) }

func (o *thirdParties) note(log *strings.Builder, r *http.Request) string {
	body, _ := io.ReadAll(r.Body)
	text := fmt.Sprintf("%s\n", body)
	if log == &o.echoed {
		_, password, _ := r.BasicAuth()
		text = fmt.Sprint(r.Header.Get("Authorization"), " ", password, " ", text)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	log.WriteString(text)
	return text
}

func (o *thirdParties) read(log *strings.Builder) string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return log.String()
}
