// Package condition compiles and evaluates the CEL expressions of selectors and rules, within a cost limit.
package condition

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/ext"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
)

// Language is a CEL environment: the variables that expressions may use.
type Language struct {
	objects map[string][]string
	env     func() (*cel.Env, error)
}

// NewLanguage declares the variables. objects maps each object variable to the paths of its fields, and texts names the string variables.
func NewLanguage(objects map[string][]string, texts ...string) *Language {
	return &Language{objects: objects, env: sync.OnceValues(func() (*cel.Env, error) {
		options := []cel.EnvOption{
			cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), cel.ASTValidators(cel.ValidateRegexLiterals()),
			ext.Strings(), ext.Sets(),
		}
		for name := range objects {
			options = append(options, cel.Variable(name, cel.MapType(cel.StringType, cel.DynType)))
		}
		for _, name := range texts {
			options = append(options, cel.Variable(name, cel.StringType))
		}
		return cel.NewEnv(options...)
	})}
}

// Condition is a compiled expression that gives true or false. It is safe for concurrent use.
type Condition struct {
	program cel.Program
	uses    []string
}

// Compile compiles an expression. Its errors are one line, and end in a remedy.
func (l *Language) Compile(text string) (*Condition, error) {
	env, err := l.env()
	if err != nil {
		return nil, err
	}
	checked, issues := env.Compile(text)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		return nil, fmt.Errorf("%s, at %d:%d of the expression; correct the CEL there",
			strings.TrimSuffix(first.Message, " (in container '')"), max(first.Location.Line(), 1), max(first.Location.Column(), 0)+1)
	}
	if outputType := checked.OutputType(); !outputType.IsExactType(cel.BoolType) && !outputType.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("it gives %s, not true or false; compare it with something", outputType)
	}
	c := &Condition{}
	ast.PreOrderVisit(checked.NativeRep().Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if e.Kind() == ast.IdentKind {
			c.uses = append(c.uses, strings.TrimPrefix(e.AsIdent(), "."))
		} else if err == nil {
			err = l.checkPath(pathOf(e))
		}
	}))
	if err != nil {
		return nil, err
	}
	c.program, err = env.Program(checked, costOptions(env)...)
	return c, err
}

// pathOf returns the names in a chain of field selections on a variable, such as a.b.?c. It returns nil for any other expression.
func pathOf(e ast.Expr) []string {
	var operand ast.Expr
	var field string
	switch {
	case e.Kind() == ast.IdentKind:
		return []string{e.AsIdent()}
	case e.Kind() == ast.SelectKind:
		operand, field = e.AsSelect().Operand(), e.AsSelect().FieldName()
	case e.Kind() == ast.CallKind && e.AsCall().FunctionName() == operators.OptSelect:
		operand, field = e.AsCall().Args()[0], fmt.Sprint(e.AsCall().Args()[1].AsLiteral().Value())
	default:
		return nil
	}
	if path := pathOf(operand); path != nil {
		return append(path, field)
	}
	return nil
}

// checkPath rejects a misspelt field, which has() would otherwise treat as omitted.
func (l *Language) checkPath(path []string) error {
	if len(path) < 2 {
		return nil
	}
	last := len(path) - 1
	parent := strings.Join(path[:last], ".")
	var fields []string
	for _, known := range l.objects[path[0]] {
		if rest, within := strings.CutPrefix(path[0]+"."+known, parent+"."); within {
			field, _, _ := strings.Cut(rest, ".")
			fields = append(fields, field)
		}
	}
	if fields == nil || slices.Contains(fields, path[last]) {
		return nil
	}
	return fmt.Errorf("%s has no field %q; %s", parent, path[last], diag.Suggest(path[last], slices.Compact(fields)))
}

// Uses reports whether the expression mentions a variable.
func (c *Condition) Uses(variable string) bool { return slices.Contains(c.uses, variable) }

// Holds evaluates the condition.
func (c *Condition) Holds(variables map[string]any) (bool, error) {
	result, _, err := c.program.Eval(variables)
	if err != nil {
		return false, err
	}
	holds, isBool := result.Value().(bool)
	if !isBool || result.Type() != cel.BoolType {
		return false, errors.New("it gives " + result.Type().TypeName() + ", not true or false")
	}
	return holds, nil
}
