package config

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// hostVariables are read by the hosts, the logger and `pulsync watch`. One environment may serve them all.
var hostVariables = []string{
	"PULSYNC_LOG_LEVEL", "PULSYNC_LOG_FORMAT", "PULSYNC_TIMEOUT", "PULSYNC_WEBHOOK_URL", "PULSYNC_CONFIG_SECRET",
	"PULSYNC_SECRETS", "PULSYNC_SECRETS_TTL", "PULSYNC_GITPUSH_QUEUE_URL", "PULSYNC_CRCHANGE_QUEUE_URL",
}

// othersVariable matches what Kubernetes sets for a Service whose name begins with pulsync, and the variables of the tests.
var othersVariable = regexp.MustCompile(`_SERVICE_(HOST|PORT(_.+)?)$|_PORT(_\d+_(TCP|UDP|SCTP)(_PROTO|_ADDR)?)?$|^PULSYNC_TEST_`)

func knownVariables() []string {
	known := slices.Clone(hostVariables)
	for field := range reflect.TypeFor[environment]().Fields() {
		if name := field.Tag.Get("envconfig"); strings.HasPrefix(name, "PULSYNC_") {
			known = append(known, name)
		}
	}
	return known
}

// checkSpelling refuses a variable that is nearly one of ours, since its setting would silently keep its default.
// Any other unknown variable is somebody else's.
func checkSpelling(supplied []string) error {
	var errs []error
	known := knownVariables()
	for _, pair := range slices.Sorted(slices.Values(os.Environ())) {
		name, value, _ := strings.Cut(pair, "=")
		upper := strings.ToUpper(name)
		// Comparing the values allows for Windows, where a variable's name has no case.
		isRead := slices.Contains(known, upper) && os.Getenv(upper) == value
		if value == "" || isRead || slices.Contains(supplied, name) || othersVariable.MatchString(upper) {
			continue
		}
		meant := slices.MinFunc(known, func(a, b string) int { return misspelling(upper, a) - misspelling(upper, b) })
		if misspelling(upper, meant) <= mostEdits {
			errs = append(errs, fmt.Errorf("%s is not a variable that pulsync reads; did you mean %s? Rename it, or unset it", name, meant))
		}
	}
	return errors.Join(errs...)
}

// mostEdits is the greatest distance between a near miss and the name that was meant.
const mostEdits = 2

// misspelling is the number of edits from one name to the other. A name that differs only by a word
// that is easily added, dropped, moved or inflected is a near miss however many edits that takes, unless
// only one word is left: PULSYNC_PATH and PULSYNC_URL are more likely a script's own.
func misspelling(name, known string) int {
	edits := levenshtein.ComputeDistance(name, known)
	isShort := len(known) <= len("PULSYNC_HOSTS")
	switch {
	case edits > 1 && strings.Count(name, "_") > 1 && strings.HasPrefix(name, "PULSYNC_") && slices.Equal(mainWords(name), mainWords(known)):
		return mostEdits
	case edits > 1 && isShort && !slices.Equal(slices.Sorted(slices.Values([]byte(name))), slices.Sorted(slices.Values([]byte(known)))):
		// Two edits make another word of a short one, unless they swap letters.
		return edits + 1
	}
	return edits
}

func mainWords(name string) []string {
	words := slices.DeleteFunc(strings.Split(name, "_"), func(word string) bool {
		return slices.Contains([]string{"GIT", "PULSAR", "FILE", "NAME", "MODE", "POLICY"}, word)
	})
	for i, word := range words {
		// Five letters keep our words apart, and make DELETE and DELETION alike.
		words[i] = word[:min(len(word), 5)]
	}
	return slices.Sorted(slices.Values(words))
}
