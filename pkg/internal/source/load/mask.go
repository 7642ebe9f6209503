package load

import (
	"fmt"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/base/secret"
	"github.com/pulsync/pulsync/pkg/internal/core/resource"
)

// maskedValue is what a pull request's templates see in place of a credential.
const maskedValue = "withheld-from-plan"

// credentialMasker replaces the credentials in values before any template runs, so that no function can encode them.
type credentialMasker struct {
	// showsEdits adds a few digits of a digest to each placeholder, so that editing the value still shows as a change.
	// Use it only for files in the repository, which the plan's readers can read anyway.
	showsEdits bool
}

// mask returns a value without its credentials. InGroup means that a key above it names credentials.
// Booleans, nulls and empty texts stay, since they hold no secret and templates branch on them.
func (m credentialMasker) mask(key string, value any, inGroup bool) any {
	switch value := value.(type) {
	case map[string]any:
		// Lists of settings are often written as {name: DB_PASSWORD, value: ...}.
		name, _ := value["name"].(string)
		for inner, item := range value {
			value[inner] = m.mask(inner, item, inGroup || secret.IsCredentialGroup(key) || inner == "value" && secret.IsCredentialKey(name))
		}
		return value
	case []any:
		for i, item := range value {
			value[i] = m.mask(key, item, inGroup)
		}
		return value
	case nil, bool:
		return value
	}
	text := fmt.Sprint(value)
	shown := secret.Redact(key, text)
	if inGroup && text != "" {
		shown = secret.Mask
	}
	if shown == text {
		return value
	}
	replacement := maskedValue
	if m.showsEdits {
		replacement += "-" + resource.Digest(text)[:4]
	}
	return strings.ReplaceAll(shown, secret.Mask, replacement)
}
