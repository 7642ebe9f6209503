package policy

import (
	"encoding/json"
	"reflect"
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

// withoutSecrets masks the secrets that a refusal echoes from the request.
func (k *Kind) withoutSecrets(err error, sent resource.Values) error {
	if err == nil {
		return nil
	}
	text := err.Error()
	for key, value := range sent {
		public := k.Policy(key).Redact(value).JSON
		if public == value.JSON {
			continue
		}
		tokens := json.NewDecoder(strings.NewReader(value.JSON))
		for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
			if word, isText := token.(string); isText && !strings.Contains(public, resource.ValueOf(word).JSON) {
				text = secret.Scrub(text, word)
			}
		}
	}
	return scrubbedError{err, text}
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
