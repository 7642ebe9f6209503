package trigger

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/pulsync/pulsync/pkg/internal/config"
)

// FunctionEnv is what a host supplies.
type FunctionEnv struct {
	Config *config.Config
	// Queue takes a hint to the function that serves its source.
	Queue Queue
	Log   *slog.Logger
}

// Function is one function, ready to run. It has exactly one of HTTP, Tick and Handle.
type Function struct {
	// HTTP takes requests from outside.
	HTTP http.Handler
	// Tick is called by a timer.
	Tick func(context.Context) error
	// Handle takes hints. If its context has a deadline, it stops cleanly ahead
	// of it and queues the rest. When it returns it holds no lock and no unsent event.
	Handle Handler

	// Metrics is optional. A host that has routes serves it.
	Metrics http.Handler
	// Close is optional. It ends the function's connections, and a host calls it before it builds the function again.
	Close func()
}

// FunctionBuilder makes a function once per process, or fails for bad configuration.
type FunctionBuilder func(FunctionEnv) (Function, error)
