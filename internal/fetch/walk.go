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
	count := 0
	err := a.read(ctx, r, func(plain io.Reader) error {
		return a.eachEntry(plain, func(header *tar.Header, content io.Reader) error {
			if count++; count > a.limits.entries {
				return a.tooLarge(fmt.Sprintf("has more than %d files", a.limits.entries))
			}
			if header.Typeflag == tar.TypeReg {
				visit(header.Name, content)
			}
			return nil
		})
	})
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// eachEntry calls visit for each entry of a tar stream, within the limit on its size. It reads the stream to its end,
// where decoders check their sums.
func (a Archive) eachEntry(plain io.Reader, visit func(*tar.Header, io.Reader) error) error {
	limit := a.limits.bytes
	tooLarge := a.tooLarge("unpacks to more than " + Bytes(limit))
	stream := &io.LimitedReader{R: plain, N: limit + 1}
	entries := tar.NewReader(stream)
	// A sparse file takes more room on the disk than in the stream, so the sizes of the entries count towards the
	// limit too.
	for room := limit; ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			if _, err = io.Copy(io.Discard, stream); err == nil && stream.N > 0 {
				return nil
			}
		}
		switch {
		case stream.N <= 0 || (err == nil && header.Size > room):
			return tooLarge
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return a.damaged(err)
		}
		room -= max(header.Size, 0)
		if err := visit(header, entries); err != nil {
			if stream.N <= 0 {
				return tooLarge
			}
			return err
		}
	}
}
