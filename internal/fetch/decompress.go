package fetch

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
)

// IsHTML reports whether data starts as a web page does. Captive portals and
// proxies send one, with status 200, in place of any file.
func IsHTML(data []byte) bool {
	kind := http.DetectContentType(bytes.TrimPrefix(data, []byte("\ufeff")))
	return strings.HasPrefix(kind, "text/html") || strings.HasPrefix(kind, "text/xml")
}

// HTMLError is the error for a web page that came in place of the named file.
func HTMLError(name string) error {
	return fail(HTML, "a proxy, a login page or a captive portal is in the way, or the URL is wrong",
		"got an HTML page in place of %s", name)
}

// decompress calls use with the tar stream inside packed, and decodes in another goroutine or process meanwhile. When
// it returns nil or a Damaged error, nothing reads from packed any more, so the caller may read the rest.
func (a Archive) decompress(ctx context.Context, packed *bufio.Reader, use func(io.Reader) error) error {
	start, err := packed.Peek(512)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var plain interface {
		io.Reader
		wait()
	}
	starts := func(offset int, magic string) bool {
		return len(start) > offset && bytes.HasPrefix(start[offset:], []byte(magic))
	}
	switch {
	case IsHTML(start):
		return HTMLError(a.Name)
	case len(start) == 0:
		return a.damaged(errors.New("it is empty"))
	case starts(0, "PK\x03\x04"), starts(0, "\x28\xb5\x2f\xfd"):
		return a.damaged(errors.New("zip and zstd are not supported, only tar with xz, gzip or bzip2"))
	case starts(0, xzMagic):
		plain = a.newXZReader(ctx, packed)
	case starts(0, "\x1f\x8b"):
		decoder, err := gzip.NewReader(packed)
		if err != nil {
			return a.damaged(err)
		}
		plain = readAhead(ctx, decoder, plainAhead)
	case starts(0, "BZh") && starts(4, "1AY&SY"):
		plain = readAhead(ctx, bzip2.NewReader(packed), plainAhead)
	default:
		return use(packed)
	}
	if err = use(plain); CauseOf(err) == Damaged {
		cancel()
		plain.wait()
	}
	return err
}
