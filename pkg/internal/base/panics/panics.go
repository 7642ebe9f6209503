// Package panics turns a panic into a value, so that a bug in one run does not end a process that serves others.
package panics

import (
	"fmt"
	"log/slog"
	"runtime/debug"
)

type Panic struct {
	Cause any
	Stack string
}

// Catch calls work, and returns its panic, or nil if it had none.
func Catch(work func()) (caught *Panic) {
	defer func() {
		if cause := recover(); cause != nil {
			caught = &Panic{cause, string(debug.Stack())}
		}
	}()
	work()
	return nil
}

// Logged calls work, and returns its panic as an error that a user can be shown. The stack goes to the log.
// It is for a goroutine that no host has started, and on which none can therefore recover.
func Logged(log *slog.Logger, work func()) error {
	if caught := Catch(work); caught != nil {
		log.Error("panic", "cause", caught.Cause, "stack", caught.Stack)
		return fmt.Errorf("a fault in pulsync; please report it: %v", caught.Cause)
	}
	return nil
}
