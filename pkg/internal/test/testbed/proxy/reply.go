package proxy

import (
	"maps"
	"net/http"
	"strconv"
)

// reply is a response held in memory, so that it can be logged, dropped or cut
// before the client sees any of it.
type reply struct {
	status int
	header http.Header
	body   []byte
}

func (r *reply) Header() http.Header { return r.header }

func (r *reply) WriteHeader(status int) { r.status = status }

func (r *reply) Write(content []byte) (int, error) {
	r.body = append(r.body, content...)
	return len(content), nil
}

func (r *reply) send(w http.ResponseWriter) {
	maps.Copy(w.Header(), r.header)
	w.WriteHeader(r.status)
	_, _ = w.Write(r.body) // the client may have left
}

// sendHalf promises the whole body and delivers half of it.
func (r *reply) sendHalf(w http.ResponseWriter) {
	r.header.Set("Content-Length", strconv.Itoa(len(r.body)))
	r.body = r.body[:len(r.body)/2]
	r.send(w)
	_ = http.NewResponseController(w).Flush()
	hangUp()
}

// hangUp makes net/http close the connection. It does not return.
func hangUp() { panic(http.ErrAbortHandler) }
