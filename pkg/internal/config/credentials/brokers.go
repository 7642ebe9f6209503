package credentials

import (
	"encoding/base64"
	"encoding/json"

	"github.com/pulsync/pulsync/pkg/internal/base/secret"
	"github.com/pulsync/pulsync/pkg/internal/config"
)

const javaPlugins = "org.apache.pulsar.client.impl.auth."

// ForBrokers converts a connection's credentials to the authentication plugin and parameters of a Pulsar cluster record. Other clusters' brokers use
// those to replicate. A client certificate cannot be passed on.
func ForBrokers(connection config.Connection) (plugin, parameters string, err error) {
	switch settings := connection.OAuth2; {
	case connection.Token != "" || connection.TokenFile != "":
		text, err := token(connection)
		return javaPlugins + "AuthenticationToken", "token:" + text, err
	case settings != nil:
		key, err := keyJSON(settings)
		if err != nil {
			return "", "", err
		}
		encoded, err := json.Marshal(map[string]string{
			"issuerUrl": settings.IssuerURL, "audience": settings.Audience, "scope": settings.Scope, "clientId": settings.ClientID,
			"privateKey": "data:application/json;base64," + base64.StdEncoding.EncodeToString(key),
		})
		return javaPlugins + "oauth2.AuthenticationOAuth2", string(encoded), err
	}
	return "", "", nil
}

func keyJSON(settings *config.OAuth2) ([]byte, error) {
	if text, err := secret.Resolve(settings.Key, settings.KeyFile); text != "" || err != nil {
		return []byte(text), err
	}
	key, err := readKey(settings)
	if err != nil {
		return nil, err
	}
	return json.Marshal(key)
}
