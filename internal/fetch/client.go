// Package fetch downloads files through the faults of real networks, and unpacks
// archives safely, as one stream.
package fetch

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"time"
)

// Options configure a Client. The zero value is a Client with no proxy that
// trusts the system's certificate authorities.
type Options struct {
	// Getenv supplies the variables that name proxies and CA files.
	Getenv func(string) string
	// Proxy overrides the proxy variables.
	Proxy string
	// Insecure accepts any certificate.
	Insecure bool
	// Notify is called with a message for the user before each retry.
	Notify func(string)
}

// patience says how long a Client keeps trying. There is no overall time-out, so a slow download succeeds as long as
// bytes keep arriving.
type patience struct {
	// tries is the most attempts in a row that may bring nothing new.
	tries int
	// backoff is the first pause. Each later one is twice as long.
	backoff time.Duration
	// stall is how long the server may stay silent.
	stall time.Duration
}

const (
	// A server that answers with an error, or drops the connection, gets manyTries attempts. One that cannot be
	// reached at all gets fewer.
	manyTries = 6
	fewTries  = 3

	maxRetryAfter = 5 * time.Minute
	maxRedirects  = 10
)

// Client downloads http, https and file URLs.
type Client struct {
	transport *transport
	patience  patience
	notify    func(string)
}

// New returns a Client that retries and resumes.
func New(o Options) *Client {
	if o.Getenv == nil {
		o.Getenv = func(string) string { return "" }
	}
	return &Client{
		transport: newTransport(o),
		patience:  patience{tries: manyTries, backoff: 300 * time.Millisecond, stall: 20 * time.Second},
		notify:    o.Notify,
	}
}

// Once returns a Client that makes one attempt and gives up soon. It is for requests whose answer the caller can do
// without.
func (c *Client) Once() *Client {
	once := *c
	once.patience = patience{tries: 1, stall: 5 * time.Second}
	return &once
}

// WithNotify returns a Client that tells notify of each retry.
func (c *Client) WithNotify(notify func(string)) *Client {
	told := *c
	told.notify = notify
	return &told
}

// Open starts a download and returns its size, or -1 when that is unknown. The
// reader resumes by itself when the connection breaks.
func (c *Client) Open(ctx context.Context, rawURL string) (io.ReadCloser, int64, error) {
	return c.Resume(ctx, rawURL, http.NoBody)
}

// Get returns a small file, which may hold at most limit bytes.
func (c *Client) Get(ctx context.Context, rawURL string, limit int64) ([]byte, error) {
	body, _, err := c.Open(ctx, rawURL)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return readWithin(body, limit, rawURL)
}

func readWithin(body io.Reader, limit int64, rawURL string) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(body, limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(data)) > limit {
		return nil, fail(TooLarge, "check the URL", "%s is larger than the limit of %s", rawURL, Bytes(limit))
	}
	return data, nil
}

// Head returns a file's headers and size without downloading it.
func (c *Client) Head(ctx context.Context, rawURL string) (http.Header, int64, error) {
	u, err := ParseURL(rawURL)
	if err != nil {
		return nil, 0, err
	}
	if u.Scheme == "file" {
		file, size, err := openFile(u.Path)
		if err != nil {
			return nil, 0, err
		}
		return http.Header{}, size, file.Close()
	}
	d := c.newDownload(ctx, http.MethodHead, u)
	defer d.Close()
	err = d.connect()
	return d.header, d.size, err
}

func openFile(path string) (io.ReadCloser, int64, error) {
	info, err := os.Stat(path)
	if err != nil || info.IsDir() {
		if os.IsPermission(err) {
			return nil, 0, err
		}
		return nil, 0, fail(NotFound, "check the path", "there is no file %s", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	return file, info.Size(), nil
}

// do sends one request. If the server redirects it to another server, the credentials in the URL are not sent there.
func (c *Client) do(ctx context.Context, method string, u *url.URL, header http.Header) (*http.Response, error) {
	authorize := func(r *http.Request) {
		r.Header.Del("Referer")
		r.Header.Del("Authorization")
		if u.User != nil && sameServer(u, r.URL) {
			password, _ := u.User.Password()
			r.SetBasicAuth(u.User.Username(), password)
		}
	}
	bare := *u
	bare.User = nil
	request, err := http.NewRequestWithContext(ctx, method, bare.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header = header
	request.Header.Set("User-Agent", "saltup")
	authorize(request)
	client := http.Client{Transport: c.transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		from := via[len(via)-1].URL
		switch {
		case next.URL.Scheme != "https" && next.URL.Scheme != from.Scheme:
			return fail(Redirect, "mend the server's redirect, or name the other address yourself",
				"refusing the redirect from %s to %s, which is not https", show(from), show(next.URL))
		case len(via) > maxRedirects:
			return fail(Redirect, "check the URL and the server's redirects", "%s redirects more than %d times", show(u), maxRedirects)
		}
		authorize(next)
		return nil
	}}
	return client.Do(request)
}

// wait pauses after a failed attempt, or returns the error to give up with.
func (c *Client) wait(ctx context.Context, fault *Error, failures int) error {
	tries := min(fault.tries, c.patience.tries)
	if failures >= tries {
		if failures > 1 {
			fault.Message += fmt.Sprintf(" (tried %d times)", failures)
		}
		return fault
	}
	// The random part of the pause keeps many machines that failed at the same moment from all retrying at the same
	// moment.
	step := c.patience.backoff << (failures - 1)
	pause := fault.pause + step/2 + rand.N(step+1)
	if c.notify != nil {
		notice := Error{Message: fault.Message, Advice: fmt.Sprintf("retrying in %.1f s", pause.Seconds())}
		c.notify(notice.Error())
	}
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(pause):
		return nil
	}
}
