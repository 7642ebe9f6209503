package decode

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
)

func (d *Decoder) scalar(node *yaml.Node, path string, target reflect.Value, tag reflect.StructTag) bool {
	if node.Kind != yaml.ScalarNode {
		return d.fail(path, "expected a single value, not a list or mapping", "write one value, in quotes if it has brackets or a colon")
	}
	switch {
	case target.Kind() == reflect.String:
		return d.text(node.Value, path, target, tag)
	case target.Kind() == reflect.Bool:
		return d.boolean(node.Value, path, target)
	case target.CanInt():
		return d.integer(node.Value, path, target, tag)
	}
	panic("decode: unsupported field type " + target.Type().String())
}

func (d *Decoder) text(text, path string, target reflect.Value, tag reflect.StructTag) bool {
	if enum := tag.Get("enum"); enum != "" {
		if allowed := strings.Split(enum, ","); !slices.Contains(allowed, text) {
			return d.fail(path, fmt.Sprintf("%q is not a known value", text), diag.Suggest(text, allowed))
		}
	}
	if tag.Get("minLength") != "" && strings.TrimSpace(text) == "" {
		return d.fail(path, "must not be empty", "give a name, or remove the line")
	}
	target.SetString(text)
	return true
}

// boolean also accepts YAML 1.1's spellings, as kubectl does.
func (d *Decoder) boolean(text, path string, target reflect.Value) bool {
	word := strings.ToLower(text)
	meaning, isOld := yaml11Booleans[word]
	if !isOld && word != "true" && word != "false" {
		return d.fail(path, fmt.Sprintf("%q is not a boolean", text), "write true or false")
	}
	target.SetBool(meaning || word == "true")
	return true
}

var leadingZero = regexp.MustCompile(`^[-+]?0\d`)

func (d *Decoder) integer(text, path string, target reflect.Value, tag reflect.StructTag) bool {
	number, err := parseInteger(text, target.Type().Bits())
	switch {
	case errors.Is(err, strconv.ErrRange):
		return d.fail(path, text+" is out of range", fmt.Sprintf("stay within %d", int64(math.MaxInt64)>>(64-target.Type().Bits())))
	case err != nil:
		return d.fail(path, fmt.Sprintf("%q is not a whole number", text), "write digits only, with no unit or separator")
	case leadingZero.MatchString(text):
		return d.fail(path, text+" has a leading zero, which some tools read as octal", fmt.Sprintf("write %d", number))
	}
	if minimum, err := strconv.ParseInt(tag.Get("min"), 10, 64); err == nil && number < minimum {
		return d.fail(path, fmt.Sprintf("%d is too small", number), fmt.Sprintf("use %d or more", minimum))
	}
	target.SetInt(number)
	return true
}

var exponentForm = regexp.MustCompile(`^-?\d(\.\d+)?e\+\d\d$`)

// parseInteger also accepts 1.048576e+06, which is how Helm prints a large integer.
func parseInteger(text string, bits int) (int64, error) {
	if exponentForm.MatchString(text) {
		if number, err := strconv.ParseFloat(text, 64); err == nil {
			text = strconv.FormatFloat(number, 'f', -1, 64)
		}
	}
	return strconv.ParseInt(text, 10, bits)
}

// freeForm turns YAML of any shape into JSON with sorted keys.
func (d *Decoder) freeForm(node *yaml.Node, path string) json.RawMessage {
	if node = Resolve(node); isTemplateAction(node) {
		d.fail(path, unrenderedMessage, unrenderedRemedy)
	}
	switch node.Kind {
	case yaml.MappingNode:
		object := map[string]json.RawMessage{}
		pairs, _ := d.entries(node, path)
		for _, pair := range pairs {
			object[pair.Key.Value] = d.freeForm(pair.Value, Join(path, pair.Key.Value))
		}
		return marshal(object)
	case yaml.SequenceNode:
		items := []json.RawMessage{}
		for i, item := range node.Content {
			items = append(items, d.freeForm(item, fmt.Sprintf("%s[%d]", path, i)))
		}
		return marshal(items)
	}
	switch node.ShortTag() {
	case "!!null":
		return json.RawMessage("null")
	case "!!bool":
		return json.RawMessage(strings.ToLower(node.Value))
	case "!!int", "!!float":
		if json.Valid([]byte(node.Value)) {
			return json.RawMessage(node.Value)
		}
	}
	return marshal(node.Value)
}

func marshal[T string | []json.RawMessage | map[string]json.RawMessage](value T) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		// Only a scalar with a wrong tag, such as !!bool x, gets here.
		return json.RawMessage("null")
	}
	return data
}

// yaml11Booleans are booleans to Helm and kubectl, which read YAML 1.1, and strings in YAML 1.2.
var yaml11Booleans = map[string]bool{"yes": true, "on": true, "no": false, "off": false}

// RefuseYAML11Booleans reports each unquoted yes, no, on or off in untyped values. As a string, no would be true in a template's if.
func (d *Decoder) RefuseYAML11Booleans(node *yaml.Node, path string) {
	if node = Resolve(node); node == nil {
		return
	}
	switch node.Kind {
	case yaml.MappingNode:
		for _, pair := range Pairs(node) {
			d.RefuseYAML11Booleans(pair.Value, Join(path, pair.Key.Value))
		}
	case yaml.SequenceNode:
		for i, item := range node.Content {
			d.RefuseYAML11Booleans(item, fmt.Sprintf("%s[%d]", path, i))
		}
	default:
		if meaning, isOld := yaml11Booleans[strings.ToLower(node.Value)]; isOld && node.Style == 0 {
			d.fail(path, node.Value+" could be a boolean or text", fmt.Sprintf("write %t, or %q in quotes", meaning, node.Value))
		}
	}
}
