// Package units parses and formats durations and sizes as they are written in manifests.
package units

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"
	"k8s.io/apimachinery/pkg/api/resource"
)

// Unlimited is how manifests and the broker say "no limit".
const Unlimited = -1

// MiB is the unit that Pulsar calls MB.
const MiB = 1 << 20

// Error is text that cannot be parsed, and how to fix it.
type Error struct{ Message, Remedy string }

func (e *Error) Error() string { return e.Message + "; " + e.Remedy }

var digits = regexp.MustCompile(`^\d+$`)

// ParseDuration reads a duration such as 7d or 1h30m. "-1" gives Unlimited.
func ParseDuration(text string) (time.Duration, *Error) {
	switch {
	case text == "-1":
		return Unlimited, nil
	case strings.HasPrefix(text, "-"):
		return 0, &Error{fmt.Sprintf("%q is negative", text), `write "-1" for no limit`}
	case text != "0" && digits.MatchString(text):
		return 0, &Error{text + " has no unit", fmt.Sprintf("write %[1]ss for seconds or %[1]sm for minutes", text)}
	}
	duration, err := str2duration.ParseDuration(text)
	if err != nil || duration < 0 {
		return 0, &Error{fmt.Sprintf("%q is not a duration", text), "write a number and a lower-case unit (s, m, h, d or w) with no space, such as 90s, 12h or 7d"}
	}
	return duration, nil
}

var (
	byteSuffix   = regexp.MustCompile(`^(?i)([\d.]+) ?([kmgtp])i?b?$`)
	hugeExponent = regexp.MustCompile(`[eE][-+]?\d{3}`)
)

// ParseSize reads a Kubernetes quantity as bytes, rounded up. "-1" gives Unlimited.
func ParseSize(text string) (int64, *Error) {
	if len(text) > 40 || hugeExponent.MatchString(text) {
		return 0, &Error{"the size is out of range", `write "-1" for no limit`}
	}
	quantity, err := resource.ParseQuantity(text)
	match := byteSuffix.FindStringSubmatch(text)
	switch {
	case match != nil && (err != nil || strings.HasSuffix(text, "m")):
		letter := strings.ToUpper(match[2])
		return 0, &Error{fmt.Sprintf("%q is ambiguous", text),
			fmt.Sprintf("write %s%si for powers of 1024, or %s%s for powers of 1000", match[1], letter, match[1], strings.Replace(letter, "K", "k", 1))}
	case err != nil || !strings.ContainsAny(text, "0123456789"):
		return 0, &Error{fmt.Sprintf("%q is not a size", text), "write a number and a unit with no space, such as 500Mi or 10Gi"}
	case text == "-1" || text == "-1M" || text == "-1Mi":
		return Unlimited, nil
	case quantity.Sign() < 0:
		return 0, &Error{fmt.Sprintf("%q is negative", text), `write "-1" for no limit`}
	case quantity.CmpInt64(math.MaxInt64/2) > 0:
		return 0, &Error{fmt.Sprintf("%q is out of range", text), `write "-1" for no limit`}
	}
	return quantity.Value(), nil
}

// FormatSeconds formats a number of seconds so that ParseDuration reads it back.
func FormatSeconds(seconds int64) string {
	if seconds <= 0 {
		return strconv.FormatInt(max(seconds, Unlimited), 10)
	}
	var text strings.Builder
	for _, unit := range []struct {
		suffix  string
		seconds int64
	}{{"d", 86400}, {"h", 3600}, {"m", 60}, {"s", 1}} {
		if count := seconds / unit.seconds; count > 0 {
			fmt.Fprintf(&text, "%d%s", count, unit.suffix)
			seconds %= unit.seconds
		}
	}
	return text.String()
}

// FormatBytes formats a size so that ParseSize reads it back.
func FormatBytes(bytes int64) string {
	if bytes <= 0 {
		return strconv.FormatInt(max(bytes, Unlimited), 10)
	}
	binary := resource.NewQuantity(bytes, resource.BinarySI).String()
	if decimal := resource.NewQuantity(bytes, resource.DecimalSI).String(); bytes%MiB != 0 && len(decimal) < len(binary) {
		return decimal
	}
	return binary
}

// FormatLimit prepares a formatted duration or size for a plan, which shows -1 as "unlimited".
func FormatLimit(formatted string) string {
	if formatted == "-1" {
		return "unlimited"
	}
	return formatted
}
