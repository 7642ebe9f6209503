package forge

import "cmp"

// gitea handles both Gitea and Forgejo.
type gitea struct{}

func giteaHeader(delivery Delivery, name string) string {
	return cmp.Or(delivery.Header.Get("X-Forgejo-"+name), delivery.Header.Get("X-Gitea-"+name))
}

// Verify checks the JSON payload. In a form-encoded delivery, Gitea signs that and not the whole body.
func (gitea) Verify(delivery Delivery, secret string) bool {
	signature := giteaHeader(delivery, "Signature")
	if signature == "" {
		return false
	}
	payload, err := delivery.payload()
	return err == nil && validHMAC(signature, secret, payload)
}

func (gitea) Parse(delivery Delivery) (notice Notice, err error) {
	notice.ID = giteaHeader(delivery, "Delivery")
	switch giteaHeader(delivery, "Event") {
	case "push":
		err = readPush(delivery, &notice)
	case "pull_request":
		err = readGitHubPullRequest(delivery, &notice)
	case "":
		err = missingHeader("X-Gitea-Event")
	}
	return notice, err
}

func (gitea) defaultAddress(r remote, _ string) address {
	base, repository := r.split()
	return address{base + "/api/v1", repository}
}

func (gitea) open(a *api, at address) repository {
	a.scopes = "the scopes write:repository, write:issue and read:user, and write access to the repository"
	return githubRepository{api: a, path: "/repos/" + escapePath(at.repository), descriptionLimit: 255}
}
