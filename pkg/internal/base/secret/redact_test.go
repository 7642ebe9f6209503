package secret

import (
	"strings"
	"testing"
)

func TestKeysNamedLikeCredentials(t *testing.T) {
	for want, names := range map[bool]string{
		true: `db.password DB_PASSWORD dbPassword2 PGPASSWORD password.prod passwd db.pwd db_pass keystorePass passphrase token authToken accesstoken
			secret clientSecret SECRET_KEY_BASE credentials credentialId apiKey api-key api.key APIKey apikey aws.secret.access.key privateKeyPem
			stripeKey fs.azure.account.key.store authParams authParameters brokerClientSslFactoryPluginParams sasl.jaas.config Authorization basicAuth
			kubectl.kubernetes.io/last-applied-configuration`,
		false: `owner key keyspace monkey tokenizer secretary author bypass passenger partitionKey partition.key routing_key publicKey key.schema.type
			tokenFile tokenTTL secretName secretRef maxTokens gcsManagedLedgerOffloadServiceAccountKeyFile retainKeyOrdering encryptionKeys subscriptionAuthMode`,
	} {
		for name := range strings.FieldsSeq(names) {
			if IsCredentialKey(name) != want {
				t.Errorf("IsCredentialKey(%q) is %t", name, !want)
			}
		}
	}
	for name, want := range map[string]bool{"credentials": true, "apiKeys": true, "secrets": true, "password-reset": false, "auth": false, "": false} {
		if IsCredentialGroup(name) != want {
			t.Errorf("IsCredentialGroup(%q) is %t", name, !want)
		}
	}
}

func TestCredentialsInsideText(t *testing.T) {
	for text, want := range map[string]string{
		"postgres://app:p@ss@db.invalid/shop":                     "postgres://[redacted]@db.invalid/shop",
		"https://ghp_abc@git.invalid/a":                           "https://[redacted]@git.invalid/a",
		"jdbc:mysql://db.invalid/a?user=u&password=p&ssl=true":    "jdbc:mysql://db.invalid/a?user=u&password=[redacted]&ssl=true",
		"https://blob.invalid/a?sv=1&sig=abc%3D":                  "https://blob.invalid/a?sv=1&sig=[redacted]",
		`Plain required username="u" password="a b";`:             `Plain required username="u" password=[redacted];`,
		"-Xss1m -Ddb.password=p -Da=b":                            "-Xss1m -Ddb.password=[redacted] -Da=b",
		"AccountName=a;AccountKey=YWJj==;Suffix=b":                "AccountName=a;AccountKey=[redacted];Suffix=b",
		`{"a": {"token": "t", "url": "s3://u:p@b"}, "b": ["c"]}`:  `{"a": {"token": "[redacted]", "url": "s3://[redacted]@b"}, "b": ["c"]}`,
		"token:eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJhIn0.c2ln":         "token:[redacted]",
		"-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA-----": "[redacted]",
		"ssh://git@git.invalid/a":                                 "",
		"function://acme/orders/enrich@2":                         "",
		"https://wiki.invalid/page?id=7":                          "",
		"Issues a token: ask ada@example.com":                     "",
		`{"fields":[{"name":"password","type":"string"}]}`:        "",
	} {
		if want == "" {
			want = text
		}
		if got := Redact("note", text); got != want || Redact("note", got) != got {
			t.Errorf("%s\n got %s\nthen %s\nwant %s", text, got, Redact("note", got), want)
		}
	}
}
