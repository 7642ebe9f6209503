package secret

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

const quoted = `"(?:[^"\\]|\\.)*"`

var (
	// evident matches the credentials that their own form gives away: a PEM private key, a JWT and an HTTP bearer token.
	evident = regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY.*|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|\bBearer [\w.~+/=-]{8,}`)
	// urlUser takes a user without a password for a token in HTTP only, so that ssh://git@host stays readable.
	urlUser = regexp.MustCompile(`(?i)(https?://)[^/\s"]+@|(://)[^/\s":]*:[^/\s"]*@`)
	// assignment matches name=value in a URL's query, a connection string, a JAAS entry or a command line.
	assignment = regexp.MustCompile(`([?&]?)([\w.-]+) ?= ?`)
	assigned   = regexp.MustCompile(`^(?:` + quoted + `|'[^']*'|[^\s&;=][^\s&;]*)`)
	signature  = regexp.MustCompile(`(?i)^(sig|key|.*signature)$`)
	// jsonText matches a JSON string, or a member whose value is one.
	jsonText = regexp.MustCompile(`(?:(` + quoted + `)\s*:\s*)?(` + quoted + `)`)
)

// Redact returns the text under a key as it may be shown: Mask if the key names a credential,
// and otherwise the text without the credentials in it. The key may be empty.
func Redact(key, text string) string {
	switch {
	case text == "":
		return text
	case IsKey(key):
		return Mask
	case strings.ContainsAny(text[:1], "{[") && json.Valid([]byte(text)):
		return RewriteJSON(text, Redact)
	}
	text = evident.ReplaceAllLiteralString(text, Mask)
	return redactAssignments(urlUser.ReplaceAllString(text, "${1}${2}"+Mask+"@"))
}

func redactAssignments(text string) string {
	// Going backwards keeps the earlier positions valid.
	for _, at := range slices.Backward(assignment.FindAllStringSubmatchIndex(text, -1)) {
		name, inQuery, rest := text[at[4]:at[5]], at[3] > at[2], text[at[1]:]
		if value := assigned.FindString(rest); value != "" && (IsKey(name) || inQuery && signature.MatchString(name)) {
			text = text[:at[1]] + Mask + rest[len(value):]
		}
	}
	return text
}

// RewriteJSON passes each string of a JSON document to rewrite, with its key if it has one. All else stays byte for byte.
func RewriteJSON(document string, rewrite func(key, text string) string) string {
	for _, at := range slices.Backward(jsonText.FindAllStringSubmatchIndex(document, -1)) {
		var key, text string
		if at[2] >= 0 {
			_ = json.Unmarshal([]byte(document[at[2]:at[3]]), &key) // the pattern has matched a whole string
		}
		_ = json.Unmarshal([]byte(document[at[4]:at[5]]), &text)
		if isKey := strings.HasPrefix(document[at[5]:], ":"); isKey {
			continue
		}
		if rewritten := rewrite(key, text); rewritten != text {
			encoded, _ := json.Marshal(rewritten)
			document = document[:at[4]] + string(encoded) + document[at[5]:]
		}
	}
	return document
}
