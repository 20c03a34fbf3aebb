package fetch

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
)

// Walk reads an archive as Unpack does, but writes nothing: it calls visit with each regular file. What visit
// saw may be trusted only when Walk succeeds, because the digest is known only at the end.
func Walk(ctx context.Context, r io.Reader, a Archive, visit func(name string, content io.Reader)) error {
	a = a.withDefaults()
	err := a.read(ctx, r, func(plain io.Reader) error {
		stream := &io.LimitedReader{R: plain, N: a.limits.bytes + 1}
		entries := tar.NewReader(stream)
		for n := 0; n <= a.limits.entries; n++ {
			header, err := entries.Next()
			if errors.Is(err, io.EOF) {
				// The decoders check their sums at the end of the stream.
				if _, err = io.Copy(io.Discard, stream); err == nil && stream.N > 0 {
					return nil
				}
			}
			switch {
			case stream.N <= 0:
				return a.tooLarge("unpacks to more than " + Bytes(a.limits.bytes))
			case err != nil && !errors.Is(err, tar.ErrInsecurePath):
				return a.damaged(err)
			case header.Typeflag == tar.TypeReg:
				visit(header.Name, entries)
			}
		}
		return a.tooLarge(fmt.Sprintf("has more than %d files", a.limits.entries))
	})
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
