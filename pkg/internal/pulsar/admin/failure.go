package admin

import (
	"crypto/tls"
	"errors"
	"html"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/pulsar-client-go/pulsaradmin/pkg/rest"

	"github.com/pulsync/pulsync/pkg/internal/base/diag"
	"github.com/pulsync/pulsync/pkg/internal/base/secret"
	"github.com/pulsync/pulsync/pkg/internal/core/adminapi"
)

const maxReason = 600

// describe says what went wrong, and whether to try again.
func (x *exchange) describe(err error) *adminapi.Error {
	failure := &adminapi.Error{Method: x.request.Method, Path: x.request.Path}
	reply, answered := errors.AsType[rest.Error](err)
	if !answered {
		describeSilence(failure, err)
		failure.MayHaveLanded = failure.MayHaveLanded && x.connected && x.request.Writes()
		return failure
	}
	reply.Reason = secret.Scrub(reply.Reason, x.token.Reveal())
	failure.Status, failure.Reason = reply.Code, gist(reply.Reason)
	// rest.Client falls back to the raw body or the status line when there is no JSON reason.
	status, isStatusLine := strings.CutPrefix(reply.Reason, strconv.Itoa(reply.Code)+" ")
	if isStatusLine {
		failure.Reason = gist(status)
	}
	failure.Unrouted = isStatusLine || x.isPage || strings.HasPrefix(reply.Reason, "<")
	// A proxy's plain text can have the same words as the broker's JSON.
	failure.FromBroker = !failure.Unrouted && x.isJSON && brokerAbsence.MatchString(reply.Reason)
	isFinal := slices.ContainsFunc(x.request.Final, func(text string) bool { return strings.Contains(reply.Reason, text) })
	switch {
	case isFinal, reply.Code == http.StatusNotImplemented:
	case strings.Contains(reply.Reason, "BadVersionException"):
		// The metadata store refused it in favour of another writer.
		failure.Transient = true
	case reply.Code >= http.StatusInternalServerError:
		failure.Transient, failure.MayHaveLanded = true, x.request.Writes()
	case reply.Code == http.StatusConflict:
		failure.Transient = strings.Contains(strings.ToLower(reply.Reason), "concurrent")
	default:
		failure.Transient = reply.Code == http.StatusTooManyRequests || reply.Code == http.StatusRequestTimeout
	}
	return failure
}

// brokerAbsence matches the broker's ways to say that something is not there, which all name the thing.
var brokerAbsence = regexp.MustCompile(`(?is)(tenant|namespace|topic|cluster|polic|group|schema|subscription|function|sink|source|package|role).*(exist|not found|deleted)|not found.*(topic|schema)|cannot find NamespaceIsolationPolicy|partitions were not yet created`)

func describeSilence(failure *adminapi.Error, err error) {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	failure.Reason = err.Error()
	_, badCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	_, noCredential := errors.AsType[credentialError](err)
	operation, isNetwork := errors.AsType[*net.OpError](err)
	switch {
	case badCertificate:
		failure.Reason += "; name the cluster's CA in PULSYNC_CA_FILE, and use a host name that its certificate has"
	case errors.Is(err, errRedirect):
	case noCredential:
		failure.Transient = true
	case errors.Is(err, http.ErrSchemeMismatch), strings.Contains(failure.Reason, "first record does not look like a TLS handshake"), strings.Contains(failure.Reason, "malformed HTTP response"):
		failure.Reason += "; check the scheme and port of PULSYNC_ADMIN_URL"
	case isNetwork && operation.Op == "dial":
		failure.Transient = true
		failure.Reason += "; check PULSYNC_ADMIN_URL, and that the broker is up"
	default:
		failure.Transient, failure.MayHaveLanded = true, true
		failure.Reason += "; if this lasts, check the scheme and port of PULSYNC_ADMIN_URL"
	}
}

var (
	pageTitle     = regexp.MustCompile(`(?is)<title>(?:Error \d+ )?(.*?)</title>`)
	serverMessage = regexp.MustCompile(`(?s)Message: (.*?)\s*Stacktrace:`)
)

// gist cuts an error page or a stack trace down to its message.
func gist(reason string) string {
	if match := pageTitle.FindStringSubmatch(reason); match != nil {
		reason = html.UnescapeString(match[1])
	}
	if match := serverMessage.FindStringSubmatch(reason); match != nil {
		reason = match[1]
	}
	return diag.Clip(strings.Join(strings.Fields(reason), " "), maxReason)
}
