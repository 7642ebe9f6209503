package gitea

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

var client = &http.Client{Timeout: 30 * time.Second}

// User is someone with an account on the server.
type User struct {
	Name, Token string

	server *Server
}

// Fields is the JSON body of a request.
type Fields map[string]any

// Call sends a request to a path below /api/v1, demands success, and decodes the reply. body and reply may be nil.
func (u *User) Call(method, path string, body Fields, reply any) error {
	var encoded bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&encoded).Encode(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequest(method, u.server.URL+"/api/v1"+path, &encoded)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "token "+u.Token)
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode/100 != 2:
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, text)
	case reply == nil:
		return nil
	}
	return json.Unmarshal(text, reply)
}

// PushURL is the address of a repository, such as "ada/config", with the user's credentials in it.
func (u *User) PushURL(repository string) string {
	return strings.Replace(u.server.URL, "://", "://"+u.Name+":"+u.Token+"@", 1) + "/" + repository + ".git"
}
