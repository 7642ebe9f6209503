package policy

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/resource"
	"github.com/pulsync/pulsync/pkg/internal/secret"
)

type scrubbedError struct {
	error
	text string
}

func (e scrubbedError) Error() string { return e.text }
func (e scrubbedError) Unwrap() error { return e.error }

// withoutSecrets masks the secrets that a refusal echoes, from the request or from what the broker held.
func (k *Kind) withoutSecrets(err error, known ...resource.Values) error {
	if err == nil {
		return nil
	}
	var secrets []string
	for _, values := range known {
		for key, value := range values {
			secrets = append(secrets, k.Policy(key).secretsIn(value)...)
		}
	}
	// The longest go first, since a new secret may be the old one and a little more.
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	text := err.Error()
	for _, word := range secrets {
		text = secret.Scrub(text, word)
	}
	return scrubbedError{err, text}
}

// secretsIn lists the texts of a value that its redaction hides.
func (p *Policy) secretsIn(value resource.Value) (secrets []string) {
	public := p.Redact(value).JSON
	if public == value.JSON {
		return nil
	}
	tokens := json.NewDecoder(strings.NewReader(value.JSON))
	for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
		if word, isText := token.(string); isText && !strings.Contains(public, resource.ValueOf(word).JSON) {
			secrets = append(secrets, word)
		}
	}
	return secrets
}

// valuesIn reads what it can of a record that is at hand.
func (k *Kind) valuesIn(live record) resource.Values {
	values := resource.Values{}
	for _, p := range k.Policies {
		if p.document != nil {
			raw, _ := live.at(p.document...)
			parsed, _ := p.parse(raw)
			maps.Copy(values, parsed)
		}
	}
	return values
}

// concealed gives a form secrets. A value that has any is not exported.
func concealed(form Form, redact func(resource.Value) resource.Value) Form {
	form.redact = redact
	if export := form.export; export != nil {
		form.export = func(spec reflect.Value, field string, v resource.Value) {
			if redact(v).JSON == v.JSON {
				export(spec, field, v)
			}
		}
	}
	return form
}

// masking makes a redact function of one that masks a decoded copy.
func masking[W any](mask func(*W)) func(resource.Value) resource.Value {
	return func(v resource.Value) resource.Value {
		decoded := resource.Wire[W](v)
		if decoded == nil {
			return maskWhole(v)
		}
		mask(decoded)
		return resource.ValueOf(*decoded)
	}
}

func maskWhole(resource.Value) resource.Value { return resource.ValueOf(secret.Mask) }
