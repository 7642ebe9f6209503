package gitea

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/must"
	"github.com/pulsync/pulsync/pkg/internal/test/testbed/service"
)

var client = &http.Client{Timeout: must.HangTimeout}

// User is someone with an account on the server.
type User struct {
	Name, Token string

	server *Server
}

// Fields is the JSON body of a request.
type Fields map[string]any

// Call sends a request to a path below /api/v1, and decodes the reply. A status outside 2xx is an error. body and reply may be nil.
func (u *User) Call(method, path string, body Fields, reply any) error {
	var encoded bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&encoded).Encode(body); err != nil {
			return err
		}
	}
	_, text, err := service.Send(context.Background(), client, method, u.server.URL+"/api/v1"+path, encoded.Bytes(), "Authorization", "token "+u.Token)
	if err != nil || reply == nil {
		return err
	}
	return json.Unmarshal(text, reply)
}

// PushURL is the address of a repository, such as "ada/config", with the user's credentials in it.
func (u *User) PushURL(repository string) string {
	return strings.Replace(u.server.URL, "://", "://"+u.Name+":"+u.Token+"@", 1) + "/" + repository + ".git"
}
