package fetch

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const tryLater = "run the same command again later, or use another mirror"

// SaltHost serves Salt's own repository. It needs no login, but it has answered 401 to everyone during an outage
// (github.com/saltstack/salt/issues/69957).
const SaltHost = "packages.broadcom.com"

const outageAdvice = "Salt's repository needs no login, so it has an outage or a proxy refuses it: " + tryLater

// connectionFault explains a request that got no answer. proxy may be nil.
func connectionFault(err error, u, proxy *url.URL, unreadCA error) *Error {
	fault := certificateFault(err, u.Host, unreadCA)
	if fault == nil {
		fault = networkFault(err, u, proxy)
	}
	fault.Err = err
	return fault
}

func certificateFault(err error, host string, unreadCA error) *Error {
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		const day = "2006-01-02 15:04 MST"
		now, cert := time.Now().UTC(), invalid.Cert
		if now.Before(cert.NotBefore) {
			return fail(Clock, "set the clock (timedatectl set-ntp true) and run again",
				"this machine's clock looks wrong: it says %s, and the TLS certificate of %s is not valid until %s",
				now.Format(day), host, cert.NotBefore.Format(day))
		}
		return fail(Clock, "if the clock is wrong, set it (timedatectl set-ntp true); otherwise the server needs a new certificate",
			"the TLS certificate of %s expired on %s, and this machine's clock says %s", host, cert.NotAfter.Format(day), now.Format(day))
	}
	if name, ok := errors.AsType[x509.HostnameError](err); ok {
		return fail(TLS, "use the name that the certificate is for", "the TLS certificate of %s is for another name: %v", host, name)
	}
	if refused, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		advice := "install ca-certificates, or name your own authority's file in SSL_CERT_FILE"
		if unreadCA != nil {
			advice = unreadCA.Error()
		}
		return fail(TLS, advice, "the TLS certificate of %s is not trusted: %v", host, refused.Err)
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return fail(TLS, "check the port, and whether the URL should start with http://", "%s does not speak TLS", host)
	}
	if strings.Contains(err.Error(), "tls: ") {
		return fail(TLS, "check the server's TLS settings", "the TLS handshake with %s failed: %v", host, err)
	}
	return nil
}

func networkFault(err error, u, proxy *url.URL) *Error {
	op, _ := errors.AsType[*net.OpError](err)
	dns, _ := errors.AsType[*net.DNSError](err)
	var fault *Error
	switch {
	case proxy != nil && (op == nil || op.Op != "read") && !errors.Is(err, io.EOF):
		fault = fail(Proxy, "check the proxy and its credentials, or list the host in no_proxy",
			"cannot reach %s through the proxy %s: %v", u.Host, proxy.Host, innermost(err))
	case dns != nil:
		fault = fail(DNS, "check the name and /etc/resolv.conf, or set https_proxy",
			"cannot resolve the host name %s: the DNS lookup failed: %s", dns.Name, dns.Err)
		if dns.IsNotFound {
			return fault
		}
	case op != nil && op.Op == "dial":
		fault = fail(Unreachable, "check the address, the network and any firewall, or set https_proxy",
			"cannot connect to %s: %v", u.Host, innermost(err))
	default:
		return cutFault(err, u)
	}
	fault.tries = fewTries
	return fault
}

func cutFault(err error, u *url.URL) *Error {
	why := innermost(err).Error()
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		why = "the server closed the connection early"
	}
	fault := fail(Cut, tryLater, "the download of %s was cut off: %s", show(u), why)
	fault.tries = manyTries
	return fault
}

func stallFault(u *url.URL, silence time.Duration) *Error {
	fault := fail(Cut, "check the network and any firewall or proxy, then run the same command again",
		"the download of %s stalled: timed out with no data for %s", show(u), silence)
	fault.tries = fewTries
	return fault
}

// innermost drops the socket addresses that Go wraps around a system error.
func innermost(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}

// statusFault explains an answer that is not the file. asked is the URL before
// any redirect.
func statusFault(r *http.Response, asked *url.URL) *Error {
	status := func(cause Cause, advice string) *Error {
		return fail(cause, advice, "%s answered HTTP %s", show(r.Request.URL),
			strings.TrimSpace(strconv.Itoa(r.StatusCode)+" "+http.StatusText(r.StatusCode)))
	}
	switch code := r.StatusCode; {
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		switch {
		case strings.EqualFold(asked.Hostname(), SaltHost):
			return status(Unauthorized, outageAdvice)
		case asked.User == nil:
			return status(Unauthorized, "if it needs credentials, put a user name and password in the URL")
		case !sameServer(asked, r.Request.URL):
			return status(Unauthorized, "credentials do not follow a redirect to another host, so name that host in the URL")
		}
		return status(Unauthorized, "it refused the credentials in the URL, so check the user name and password")
	case code == http.StatusProxyAuthRequired:
		return status(Proxy, "put the proxy's user name and password in its URL")
	case code == http.StatusNotFound || code == http.StatusGone:
		return status(NotFound, "check the URL, and that the server has this file")
	case code == http.StatusTooManyRequests || code == http.StatusRequestTimeout || (code >= 500 && code != http.StatusNotImplemented):
		fault := status(Status, tryLater)
		if fault.pause = retryAfter(r.Header); fault.pause > maxRetryAfter {
			fault.Message += " and asks for a wait of " + fault.pause.Round(time.Second).String()
		} else {
			fault.tries = manyTries
		}
		return fault
	}
	return status(Status, "check the URL")
}

// retryAfter reads Retry-After: seconds, or a date by the server's own clock.
func retryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	then, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return max(0, then.Sub(now))
}
