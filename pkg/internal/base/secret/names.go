package secret

import (
	"regexp"
	"slices"
	"strings"
)

var (
	wordStart = regexp.MustCompile(`([a-z])([A-Z])|([A-Z])([A-Z][a-z]{2})`)
	word      = regexp.MustCompile(`[a-z]+`)

	// credentialWord also matches the end of words that are run together, as in PGPASSWORD.
	credentialWord = regexp.MustCompile(`(secret|passw(or)?d|passphrase|token|credential)s?$|^(pwd|creds|jaas)$`)
	// credentialPair matches two words that together name a credential, anywhere in a name.
	credentialPair = regexp.MustCompile(`(api|access|account|private|secret|signing) ?key|encryption ?key\b|auth ?param|plugin ?params|last applied configuration`)
	// credentialEnding matches words that name a credential only at the end of a name.
	credentialEnding = regexp.MustCompile(`\b(auth|authentication|authorization|pass|pw)$|\b(key|trust|store|db)+pass$|[a-z] key$`)

	// aboutCredential matches names that say where a credential is or how it is used, such as tokenFile and maxTokens.
	aboutCredential = regexp.MustCompile(`\b(file|path|dir|ref|name|type|class|ttl|enabled|required|policy|length|endpoint|count|size|` +
		`role|tenant|namespace|topic|subscription|partitions|retention)$|^(max|min|num)\b`)
	// dataKey matches the keys of messages and records, such as partitionKey, which are not credentials.
	dataKey = regexp.MustCompile(`\b(partition|partitioning|routing|ordering|order|message|record|event|primary|foreign|unique|sort|shard|sharding|hash|` +
		`group|cache|compaction|dedup|deduplication|idempotency|business|project|label|row|public|by) key$`)
)

// words splits a name into lower-case words, so that DB_PASSWORD, db.password and dbPassword2 give the same result.
func words(name string) []string {
	return word.FindAllString(strings.ToLower(wordStart.ReplaceAllString(name, "$1$3 $2$4")), -1)
}

// IsCredentialKey reports whether a key of a free-form map looks like the name of a credential.
func IsCredentialKey(name string) bool {
	all := words(name)
	phrase := strings.Join(all, " ")
	if aboutCredential.MatchString(phrase) {
		return false
	}
	return slices.ContainsFunc(all, credentialWord.MatchString) || credentialPair.MatchString(phrase) ||
		credentialEnding.MatchString(phrase) && !dataKey.MatchString(phrase)
}

// IsCredentialGroup reports whether everything in the mapping or list under a key should be treated as a credential.
// It is stricter than IsCredentialKey, because such a key often just names something, like the topic password-reset.
func IsCredentialGroup(name string) bool {
	all := words(name)
	if !IsCredentialKey(name) {
		return false
	}
	last := all[len(all)-1]
	return credentialWord.MatchString(last) || strings.HasSuffix(last, "key") || strings.HasSuffix(last, "keys") ||
		strings.HasSuffix(last, "params") || strings.HasSuffix(last, "parameters")
}
