package render

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"
)

// probeKind says where in the template a probe is.
type probeKind int

const (
	beforeAction probeKind = iota
	beforeText
	beforeCall
	afterCall
)

// run is one rendering, and how much of each limit it has used.
type run struct {
	Output
	line                    int
	inLiteral, midLine      bool
	steps, depth, allocated int
	deadline                time.Time
}

func (r *run) exceeded(format string, args ...any) *Error {
	return &Error{r.line, fmt.Sprintf(format, args...), "look for a loop or a value that grows without end, or split the template"}
}

func (r *run) step() error {
	r.steps++
	switch {
	case r.steps > maxSteps:
		return r.exceeded("the template takes more than %d steps", maxSteps)
	case time.Now().After(r.deadline):
		return r.exceeded("the template takes longer than %s", maxDuration)
	}
	return nil
}

func (r *run) probe(line int, next probeKind) (string, error) {
	r.line, r.inLiteral = line, next == beforeText
	switch next {
	case beforeCall:
		r.depth++
	case afterCall:
		r.depth--
	}
	if r.depth > maxDepth {
		return "", r.exceeded("templates call each other deeper than %d levels", maxDepth)
	}
	return "", r.step()
}

func (r *run) Write(text []byte) (int, error) {
	if len(r.Text)+len(text) > maxOutput {
		return 0, r.exceeded("the output is larger than %d MiB", maxOutput>>20)
	}
	r.Text = append(r.Text, text...)
	for line := range bytes.Lines(text) {
		if !r.midLine {
			r.origins = append(r.origins, r.line)
		}
		r.midLine = line[len(line)-1] != '\n'
		if r.inLiteral && !r.midLine {
			r.line++
		}
	}
	return len(text), nil
}

func (r *run) missing(message string) *Error {
	return &Error{r.line, message, "supply it, test for it with if, or pipe it through default"}
}

// printable checks and formats each value before it is printed.
func (r *run) printable(value any) (any, error) {
	switch number, isFloat := value.(float64); {
	case value == nil:
		return nil, r.missing("the value to print is missing")
	case isFloat:
		return strconv.FormatFloat(number, 'f', -1, 64), nil
	case sizeOf(reflect.ValueOf(value), 0) > maxValue:
		return nil, r.tooLarge("the value to print")
	}
	return value, nil
}

func (r *run) tooLarge(what string) *Error {
	return r.exceeded("%s is larger than %d MiB, or deeper than %d levels", what, maxValue>>20, maxDepth)
}

// guarded wraps a library function with the limits. The wrapper fails by panicking, which text/template turns into an error.
func (r *run) guarded(name string) any {
	function, baseName := reflect.ValueOf(library[name]), withoutMust(name)
	return reflect.MakeFunc(function.Type(), func(args []reflect.Value) []reflect.Value {
		if function.Type().IsVariadic() {
			rest := args[len(args)-1]
			args = slices.Clone(args[:len(args)-1])
			for i := range rest.Len() {
				args = append(args, rest.Index(i))
			}
		}
		if err := r.checkCall(name, baseName, args); err != nil {
			panic(err)
		}
		results := function.Call(args)
		size := sizeOf(results[0], 0)
		if size > maxValue {
			panic(r.tooLarge("the result of " + name))
		}
		if !slices.Contains(accessors, baseName) {
			r.allocated += size
		}
		if r.allocated > maxAllocated {
			panic(r.exceeded("the template computes more than %d MiB of values", maxAllocated>>20))
		}
		return results
	}).Interface()
}

func (r *run) checkCall(name, baseName string, args []reflect.Value) error {
	size := 0
	for _, arg := range args {
		if arg.Kind() == reflect.Interface && arg.IsNil() && !slices.Contains(acceptMissing, baseName) {
			return r.missing("a value given to " + name + " is missing")
		}
		if size += sizeOf(arg, 0); size > maxValue {
			return r.tooLarge("the input of " + name)
		}
	}
	if cost(baseName, args) > maxValue {
		return r.exceeded("%s would need too much memory or time", name)
	}
	return r.step()
}
