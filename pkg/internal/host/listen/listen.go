// Package listen opens the HTTP server of a host.
package listen

import (
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"
)

// Open binds an address, and returns a server whose limits keep a slow or idle client from holding a connection.
func Open(address string, routes http.Handler, log *slog.Logger) (*http.Server, net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, nil, fmt.Errorf("%w: set PULSYNC_LISTEN or PORT to a free address", err)
	}
	log.Info("listening", "address", listener.Addr().String())
	return &http.Server{
		Handler:           routes,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}, listener, nil
}
