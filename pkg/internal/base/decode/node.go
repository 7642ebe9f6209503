package decode

import "go.yaml.in/yaml/v3"

// Pair is one entry of a mapping.
type Pair struct{ Key, Value *yaml.Node }

// Resolve follows an alias.
func Resolve(node *yaml.Node) *yaml.Node {
	for node != nil && node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return node
}

// IsNull reports whether a value is missing or null, which both mean omitted.
func IsNull(node *yaml.Node) bool {
	node = Resolve(node)
	return node == nil || node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}

// Pairs returns a mapping's entries with merge keys expanded. The mapping's own duplicate keys are kept.
func Pairs(mapping *yaml.Node) []Pair {
	mapping = Resolve(mapping)
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return nil
	}
	pairs := make([]Pair, 0, len(mapping.Content)/2)
	var merged []*yaml.Node
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, value := Resolve(mapping.Content[i]), Resolve(mapping.Content[i+1])
		switch isMerge := key.ShortTag() == "!!merge"; {
		case isMerge && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case isMerge && value.Kind == yaml.MappingNode:
			merged = append(merged, value)
		default:
			pairs = append(pairs, Pair{key, value})
		}
	}
	if len(merged) == 0 {
		return pairs
	}
	taken := map[string]bool{}
	for _, pair := range pairs {
		taken[pair.Key.Value] = true
	}
	for _, other := range merged {
		for _, pair := range Pairs(other) {
			if !taken[pair.Key.Value] {
				taken[pair.Key.Value] = true
				pairs = append(pairs, pair)
			}
		}
	}
	return pairs
}

// Child returns the value of a mapping's key, or nil.
func Child(mapping *yaml.Node, key string) *yaml.Node {
	for _, pair := range Pairs(mapping) {
		if pair.Key.Value == key {
			return pair.Value
		}
	}
	return nil
}

// ChildText returns the scalar value of a mapping's key, or "".
func ChildText(mapping *yaml.Node, key string) string {
	if child := Child(mapping, key); !IsNull(child) {
		return child.Value
	}
	return ""
}
