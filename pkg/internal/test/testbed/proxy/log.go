package proxy

import (
	"net/http"
	"regexp"
	"strings"
)

const maxLoggedBody = 64 << 10

// schemaQuery matches the two endpoints that take a POST yet change nothing.
var schemaQuery = regexp.MustCompile(`/admin/v2/schemas/.+/(compatibility|version)$`)

// Request is one request that reached the proxy.
type Request struct {
	Method string
	Path   string // as sent, still escaped
	Query  string // as sent, without the "?"
	Body   string // the first 64 KiB
	Status int    // what the client was told; 0 if it got no reply
}

// String returns the request line, such as "DELETE /admin/v2/tenants/x?force=true".
func (r Request) String() string {
	if r.Query == "" {
		return r.Method + " " + r.Path
	}
	return r.Method + " " + r.Path + "?" + r.Query
}

func (r Request) isRead() bool {
	return r.Method == http.MethodGet || r.Method == http.MethodHead ||
		r.Method == http.MethodPost && schemaQuery.MatchString(r.Path)
}

// Log lists requests in the order in which they were answered.
type Log []Request

// Reads returns the requests that cannot change the broker.
func (l Log) Reads() Log { return where(l, Request.isRead) }

// Writes returns the requests that are not reads, whether or not they succeeded.
func (l Log) Writes() Log {
	return where(l, func(r Request) bool { return !r.isRead() })
}

// Under returns the requests whose path contains substring.
func (l Log) Under(substring string) Log {
	return where(l, func(r Request) bool { return strings.Contains(r.Path, substring) })
}

// Strings returns each request's line.
func (l Log) Strings() []string {
	var lines []string
	for _, r := range l {
		lines = append(lines, r.String())
	}
	return lines
}
