package condition

import (
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

const (
	// costLimit bounds one evaluation, whatever the size of the lists and texts that a manifest gives it.
	costLimit = 1_000_000
	// bytesPerCost is what CEL scans or copies for a cost of 1.
	bytesPerCost = 10
	// patternBytesPerState is CEL's guess at how much of a regular expression makes one state.
	patternBytesPerState = 4
)

// limits close two gaps in CEL's own: it charges for a call only afterwards, and for some calls next to nothing.
func limits(env *cel.Env) []cel.ProgramOption {
	return []cel.ProgramOption{cel.CostLimit(costLimit), cel.CostTracking(textCosts{}), cel.CustomDecoratorV2(refuseAhead(env))}
}

// textCosts charges for the text that format builds, or that a call builds whose
// overload is chosen only at run time. That is any + of two fields of a manifest.
type textCosts struct{}

func (textCosts) CallCost(function, overloadID string, _ []ref.Val, result ref.Val) *uint64 {
	isText := result.Type() == types.StringType || result.Type() == types.BytesType
	if !isText || overloadID != "" && function != "format" {
		return nil
	}
	return new(1 + uint64(length(result))/bytesPerCost)
}

// forecasts give the least cost of the calls that can need far more memory or time than their arguments' size.
var forecasts = map[string]func(args []ref.Val) int64{
	"replace": func(args []ref.Val) int64 { return occurrences(args, 3) * length(args[2]) / bytesPerCost },
	"split":   func(args []ref.Val) int64 { return occurrences(args, 2) },
	"format":  func(args []ref.Val) int64 { return weight(args[1]) / bytesPerCost },
	"join": func(args []ref.Val) int64 {
		size := weight(args[0])
		if len(args) > 1 {
			size += (length(args[0]) - 1) * length(args[1])
		}
		return size / bytesPerCost
	},
	"indexOf": search, "lastIndexOf": search,
	"matches":       func(args []ref.Val) int64 { return search(args) / patternBytesPerState },
	"sets.contains": pairs, "sets.equivalent": pairs, "sets.intersects": pairs,
}

func pairs(args []ref.Val) int64  { return length(args[0]) * length(args[1]) }
func search(args []ref.Val) int64 { return pairs(args) / bytesPerCost }

// occurrences counts the second argument in the first, up to the optional argument at index most.
func occurrences(args []ref.Val, most int) int64 {
	text, _ := args[0].(types.String)
	part, _ := args[1].(types.String)
	count := int64(strings.Count(string(text), string(part)))
	if most < len(args) {
		if limit, _ := args[most].(types.Int); limit >= 0 {
			return min(count, int64(limit))
		}
	}
	return count
}

// length is a text's bytes, or the items of a list or map.
func length(value ref.Val) int64 {
	switch value := value.(type) {
	case types.String:
		return int64(len(value))
	case traits.Sizer:
		size, _ := value.Size().(types.Int)
		return int64(size)
	}
	return 0
}

// weight is roughly a value's bytes as text. It stops counting once that is beyond the limit.
func weight(value ref.Val) int64 {
	items, isCollection := value.(traits.Iterable)
	if !isCollection {
		return 1 + length(value)
	}
	sum := int64(1)
	for next := items.Iterator(); sum <= 2*costLimit*bytesPerCost && next.HasNext() == types.True; {
		item := next.Next()
		sum += weight(item)
		if mapping, isMap := value.(traits.Mapper); isMap {
			sum += weight(mapping.Get(item))
		}
	}
	return sum
}

// refuseAhead ends an evaluation before a call that would break the limit by itself.
func refuseAhead(env *cel.Env) interpreter.InterpretableDecoratorV2 {
	return func(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
		call, isCall := step.(interpreter.InterpretableCall)
		if !isCall || forecasts[call.Function()] == nil {
			return step, nil
		}
		name := call.Function()
		bindings, err := env.Functions()[name].Bindings()
		if err != nil {
			return nil, err
		}
		// The binding under the function's own name chooses among its overloads.
		at := slices.IndexFunc(bindings, func(b *functions.Overload) bool { return b.Operator == name })
		if at < 0 {
			return nil, fmt.Errorf("CEL has no implementation of %s", name)
		}
		return interpreter.NewCall(call.ID(), name, call.OverloadID(), call.Args(), func(args ...ref.Val) ref.Val {
			if forecasts[name](args) > costLimit {
				// This is how CEL stops at its limit. An error value could be absorbed by || or exists.
				panic(interpreter.EvalCancelledError{Cause: interpreter.CostLimitExceeded, Message: name + " would exceed the cost limit"})
			}
			if trait := bindings[at].OperandTrait; trait != 0 && !args[0].Type().HasTrait(trait) {
				return types.MaybeNoSuchOverloadErr(args[0])
			}
			if binary := bindings[at].Binary; binary != nil && len(args) == 2 {
				return binary(args[0], args[1])
			}
			return bindings[at].Function(args...)
		}), nil
	}
}
