package fetch

import (
	"context"
	"hash/crc32"
	"io"
	"net/http"
)

// Resume continues a download of which an earlier run has kept the start. It reads all of start, and returns the
// rest of the file, with the size of the whole or -1. The caller must check the whole against a digest: a server that
// sends only the rest cannot say whether the start is still that of its file.
func (c *Client) Resume(ctx context.Context, rawURL string, start io.Reader) (io.ReadCloser, int64, error) {
	u, err := ParseURL(rawURL)
	if err != nil {
		return nil, 0, err
	}
	sum := crc32.NewIEEE()
	offset, err := io.Copy(sum, start)
	if err != nil {
		return nil, 0, err
	}
	if u.Scheme == "file" {
		file, size, err := openFile(u.Path)
		if err != nil {
			return nil, 0, err
		}
		// A file that has become shorter yields nothing more, and then fails its digest.
		_, _ = io.CopyN(io.Discard, file, offset)
		return file, size, nil
	}
	d := c.newDownload(ctx, http.MethodGet, u)
	d.offset, d.sum = offset, sum.Sum32()
	if err := d.connect(); err != nil {
		d.Close()
		return nil, 0, err
	}
	return d, d.size, nil
}
