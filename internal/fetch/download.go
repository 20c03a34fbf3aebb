package fetch

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

var errStalled = errors.New("stalled")

// download reads one file, over as many connections as it takes.
type download struct {
	client *Client
	ctx    context.Context
	stop   context.CancelFunc
	method string
	url    *url.URL
	// accept names the media types to ask for, if the caller has a preference.
	accept string

	// header, size and location are those of the first answer. The location is the URL after any redirects.
	header   http.Header
	size     int64
	location *url.URL
	// offset is how many bytes the caller has read so far, and sum is their checksum.
	offset int64
	sum    uint32
	// failures counts the attempts since the last new byte.
	failures int
	// noRanges is set once the server has answered a Range request with the wrong bytes. Later attempts then start
	// from the beginning.
	noRanges bool

	conn *connection
	err  error
}

func (c *Client) newDownload(ctx context.Context, method string, u *url.URL) *download {
	d := &download{client: c, method: method, url: u, size: -1}
	d.ctx, d.stop = context.WithCancel(ctx)
	return d
}

// Close ends the download. It may be called while Read waits.
func (d *download) Close() error {
	d.stop()
	return nil
}

func (d *download) Read(p []byte) (int, error) {
	for d.err == nil {
		if d.conn == nil {
			d.err = d.connect()
			continue
		}
		n, err := d.conn.Read(p)
		d.offset += int64(n)
		d.sum = crc32.Update(d.sum, crc32.IEEETable, p[:n])
		if n > 0 {
			d.failures = 0
		}
		switch {
		case err == nil:
		case d.offset == d.size || (errors.Is(err, io.EOF) && d.offset > d.size):
			d.err = io.EOF
		case n == 0:
			// When this read returned data, the error is left for the next read, which will meet it again.
			d.err = d.retry(err)
			continue
		}
		return n, nil
	}
	return 0, d.err
}

// connect opens a connection whose next byte is the one at d.offset.
func (d *download) connect() error {
	for {
		err := d.request()
		if err == nil {
			return nil
		}
		if err := d.retry(err); err != nil {
			return err
		}
	}
}

// retry closes the connection. If another attempt is allowed it waits for that, and otherwise it returns the error.
func (d *download) retry(err error) error {
	stalled := errors.Is(context.Cause(d.conn.ctx), errStalled)
	d.conn.close()
	d.conn = nil
	fault, known := errors.AsType[*Error](err)
	switch {
	case d.ctx.Err() != nil:
		return context.Cause(d.ctx)
	case stalled:
		fault = stallFault(d.url, d.client.patience.stall)
	case !known:
		fault = cutFault(err, d.url)
	}
	d.failures++
	return d.client.wait(d.ctx, fault, d.failures)
}

func (d *download) request() error {
	header := http.Header{}
	if d.accept != "" {
		header.Set("Accept", d.accept)
	}
	resuming := d.offset > 0 && !d.noRanges
	if resuming {
		header.Set("Range", fmt.Sprintf("bytes=%d-", d.offset))
		if tag := d.header.Get("ETag"); strings.HasPrefix(tag, `"`) {
			header.Set("If-Range", tag)
		}
	}
	d.conn = newConnection(d.ctx, d.client.patience.stall)
	response, err := d.client.do(d.conn.ctx, d.method, d.url, header) //nolint:bodyclose // The connection closes it.
	d.conn.watchdog.Stop()
	if err != nil {
		return err
	}
	d.conn.body = response.Body
	switch code := response.StatusCode; {
	case code == http.StatusOK && d.offset == 0:
		d.header, d.size, d.location = response.Header, response.ContentLength, response.Request.URL
		return nil
	case code == http.StatusOK:
		return d.catchUp(response.ContentLength)
	case resuming && code == http.StatusPartialContent && d.continues(response.Header.Get("Content-Range")):
		return nil
	case resuming && (code == http.StatusPartialContent || code == http.StatusRequestedRangeNotSatisfiable):
		d.noRanges = true
		return errors.New("the server cannot resume it")
	}
	return statusFault(response, d.url)
}

// continues reports whether a range starts where the download stopped, in a file
// of the same size.
func (d *download) continues(contentRange string) bool {
	var first, last, size int64
	if _, err := fmt.Sscanf(contentRange, "bytes %d-%d/%d", &first, &last, &size); err != nil || first != d.offset {
		return false
	}
	if d.size < 0 {
		d.size = size
	}
	return size == d.size
}

// catchUp is for a server that starts again from the beginning. It skips the bytes that the caller has already read,
// and checks that they are the same as before.
func (d *download) catchUp(size int64) error {
	changed := fail(Changed, "run the same command again", "%s changed on the server during the download", show(d.url))
	if size >= 0 && d.size >= 0 && size != d.size {
		return changed
	}
	sum := crc32.NewIEEE()
	if _, err := io.CopyN(sum, d.conn, d.offset); err != nil {
		return err
	}
	if sum.Sum32() != d.sum {
		return changed
	}
	return nil
}

// connection is one request, which a watchdog ends when the server goes silent.
// The time that the caller spends between reads does not count.
type connection struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	watchdog *time.Timer
	stall    time.Duration
	body     io.ReadCloser
}

func newConnection(ctx context.Context, stall time.Duration) *connection {
	c := &connection{stall: stall, body: http.NoBody}
	c.ctx, c.cancel = context.WithCancelCause(ctx)
	c.watchdog = time.AfterFunc(stall, func() { c.cancel(errStalled) })
	return c
}

func (c *connection) Read(p []byte) (int, error) {
	c.watchdog.Reset(c.stall)
	defer c.watchdog.Stop()
	return c.body.Read(p)
}

func (c *connection) close() {
	c.cancel(nil)
	c.body.Close()
}
