// Package panics turns a panic into a value, so that a bug in one run does not end a process that serves others.
package panics

import "runtime/debug"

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
