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

// costOptions set the cost limit, and close two gaps in CEL's accounting: it charges for a call only after the call has run, and it charges
// almost nothing for some calls.
func costOptions(env *cel.Env) []cel.ProgramOption {
	return []cel.ProgramOption{cel.CostLimit(costLimit), cel.CostTracking(textCosts{}), cel.CustomDecoratorV2(checkCostBeforeCall(env))}
}

// textCosts charges by length for the string that format builds, and for one built by a call whose overload is chosen at run time. Adding
// two fields of a manifest with + is such a call.
type textCosts struct{}

func (textCosts) CallCost(function, overloadID string, _ []ref.Val, result ref.Val) *uint64 {
	isText := result.Type() == types.StringType || result.Type() == types.BytesType
	if !isText || overloadID != "" && function != "format" {
		return nil
	}
	return new(1 + uint64(length(result))/bytesPerCost)
}

// costEstimates give a lower bound for the cost of each function that can need far more memory or time than the size of its arguments.
var costEstimates = map[string]func(args []ref.Val) int64{
	"replace": func(args []ref.Val) int64 { return occurrences(args, 3) * length(args[2]) / bytesPerCost },
	"split":   func(args []ref.Val) int64 { return occurrences(args, 2) },
	"format":  func(args []ref.Val) int64 { return textSize(args[1]) / bytesPerCost },
	"join": func(args []ref.Val) int64 {
		size := textSize(args[0])
		if len(args) > 1 {
			size += (length(args[0]) - 1) * length(args[1])
		}
		return size / bytesPerCost
	},
	"indexOf": searchCost, "lastIndexOf": searchCost,
	"matches":       func(args []ref.Val) int64 { return searchCost(args) / patternBytesPerState },
	"sets.contains": pairwiseCost, "sets.equivalent": pairwiseCost, "sets.intersects": pairwiseCost,
}

func pairwiseCost(args []ref.Val) int64 { return length(args[0]) * length(args[1]) }
func searchCost(args []ref.Val) int64   { return pairwiseCost(args) / bytesPerCost }

// occurrences counts how often the second argument occurs in the first. The argument at limitIndex, if there is one, caps the count.
func occurrences(args []ref.Val, limitIndex int) int64 {
	text, _ := args[0].(types.String)
	part, _ := args[1].(types.String)
	count := int64(strings.Count(string(text), string(part)))
	if limitIndex < len(args) {
		if limit, _ := args[limitIndex].(types.Int); limit >= 0 {
			return min(count, int64(limit))
		}
	}
	return count
}

// length returns the number of bytes in a string, or of items in a list or map.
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

// textSize estimates the size in bytes of a value as text. It stops counting once that is well beyond the cost limit.
func textSize(value ref.Val) int64 {
	items, isCollection := value.(traits.Iterable)
	if !isCollection {
		return 1 + length(value)
	}
	sum := int64(1)
	for next := items.Iterator(); sum <= 2*costLimit*bytesPerCost && next.HasNext() == types.True; {
		item := next.Next()
		sum += textSize(item)
		if mapping, isMap := value.(traits.Mapper); isMap {
			sum += textSize(mapping.Get(item))
		}
	}
	return sum
}

// checkCostBeforeCall cancels an evaluation before a call whose estimated cost alone exceeds the limit.
func checkCostBeforeCall(env *cel.Env) interpreter.InterpretableDecoratorV2 {
	return func(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
		call, isCall := step.(interpreter.InterpretableCall)
		if !isCall || costEstimates[call.Function()] == nil {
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
			if costEstimates[name](args) > costLimit {
				// CEL enforces its own limit with this panic. An error value would not do, because || or exists could absorb it.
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
