package render

import (
	"fmt"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	rootName  = "template"
	probeName = "_probe"
	printName = "_print"

	// maxActions and maxNesting keep the parser's and the executor's stacks small.
	maxActions = 50_000
	maxNesting = 200
	// maxVariables bounds the parser, which searches all variables at each use of one.
	maxVariables = 50_000
	// maxOperands limits the work between two probes, because built-in functions such as eq and index check no limit.
	maxOperands = 1000

	cacheEntries  = 256
	maxCachedText = 32 << 10
)

// Template is parsed text. It never changes, so runs share it.
type Template struct {
	trees     map[string]*parse.Tree
	functions map[string]bool
	mutates   bool
}

// lru.New fails only for a size below 1.
var cache, _ = lru.New[string, *Template](cacheEntries)

// Parse reads a template, or finds it in the cache.
func Parse(text string) (*Template, *Error) {
	if t, cached := cache.Get(text); cached {
		return t, nil
	}
	if strings.Count(text, "{{") > maxActions {
		return nil, &Error{1, fmt.Sprintf("the template has more than %d actions", maxActions), "split it"}
	}
	if strings.Count(text, "$") > maxVariables {
		return nil, &Error{1, fmt.Sprintf("the template has more than %d $ signs", maxVariables), "split it"}
	}
	parsed, err := template.New(rootName).Funcs(library).Parse(text)
	if err != nil {
		return nil, fromTemplateError(err, 1)
	}
	in := instrumenter{Template: &Template{trees: map[string]*parse.Tree{}, functions: map[string]bool{}}}
	for offset := range len(text) {
		if text[offset] == '\n' {
			in.newlines = append(in.newlines, parse.Pos(offset))
		}
	}
	for _, defined := range parsed.Templates() {
		in.list(defined.Root, 0)
		in.trees[defined.Name()] = defined.Tree
	}
	if in.failure != nil {
		return nil, in.failure
	}
	if len(text) <= maxCachedText {
		cache.Add(text, in.Template)
	}
	return in.Template, nil
}

// instrumenter inserts a probe, which is a call of run.probe, before every node. text/template has no other way to stop a run that writes nothing, or to
// tell which line produced which output.
type instrumenter struct {
	*Template
	newlines []parse.Pos
	failure  *Error
}

var probeAction = template.Must(template.New(rootName).Funcs(template.FuncMap{probeName: new(run).probe}).
	Parse("{{" + probeName + " 0 0}}")).Root.Nodes[0]

func (in *instrumenter) line(node parse.Node) int {
	before, _ := slices.BinarySearch(in.newlines, node.Position())
	return before + 1
}

func (in *instrumenter) probe(node parse.Node, next probeKind) parse.Node {
	action := probeAction.Copy().(*parse.ActionNode)
	args := action.Pipe.Cmds[0].Args
	args[1].(*parse.NumberNode).Int64, args[2].(*parse.NumberNode).Int64 = int64(in.line(node)), int64(next)
	return action
}

func (in *instrumenter) list(list *parse.ListNode, nesting int) {
	if list == nil {
		return
	}
	if nesting > maxNesting {
		in.failure = &Error{in.line(list), fmt.Sprintf("blocks nest deeper than %d levels", maxNesting), "flatten them"}
		return
	}
	var nodes []parse.Node
	if len(list.Nodes) == 0 {
		nodes = append(nodes, in.probe(list, beforeAction))
	}
	for _, node := range list.Nodes {
		next := beforeAction
		switch node := node.(type) {
		case *parse.TextNode:
			next = beforeText
		case *parse.ActionNode:
			in.pipeline(node.Pipe)
			if len(node.Pipe.Decl) == 0 {
				check := &parse.CommandNode{NodeType: parse.NodeCommand, Pos: node.Pos, Args: []parse.Node{parse.NewIdentifier(printName).SetPos(node.Pos)}}
				node.Pipe.Cmds = append(node.Pipe.Cmds, check)
			}
		case *parse.IfNode:
			in.branch(&node.BranchNode, nesting)
		case *parse.RangeNode:
			in.branch(&node.BranchNode, nesting)
		case *parse.WithNode:
			in.branch(&node.BranchNode, nesting)
		case *parse.TemplateNode:
			in.pipeline(node.Pipe)
			next = beforeCall
		}
		nodes = append(nodes, in.probe(node, next), node)
		if next == beforeCall {
			nodes = append(nodes, in.probe(node, afterCall))
		}
	}
	list.Nodes = nodes
}

func (in *instrumenter) branch(node *parse.BranchNode, nesting int) {
	in.pipeline(node.Pipe)
	in.list(node.List, nesting+1)
	in.list(node.ElseList, nesting+1)
}

func (in *instrumenter) pipeline(pipe *parse.PipeNode) {
	if in.countOperands(pipe) > maxOperands {
		in.failure = &Error{in.line(pipe), fmt.Sprintf("one action has more than %d variables, fields and calls", maxOperands), "split it"}
	}
}

// countOperands counts the operands that are not constants. It also records the functions used, so that a run need not bind the whole library.
func (in *instrumenter) countOperands(node parse.Node) (operands int) {
	switch node := node.(type) {
	case *parse.StringNode, *parse.NumberNode, *parse.BoolNode:
		return 0
	case *parse.PipeNode:
		if node == nil {
			return 0
		}
		for _, command := range node.Cmds {
			for _, arg := range command.Args {
				operands += in.countOperands(arg)
			}
		}
		return operands
	case *parse.ChainNode:
		return in.countOperands(node.Node)
	case *parse.IdentifierNode:
		if library[node.Ident] != nil {
			in.functions[node.Ident] = true
			in.mutates = in.mutates || slices.Contains(mutators, withoutMust(node.Ident))
		}
	}
	return 1
}
