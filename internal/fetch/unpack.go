package fetch

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"runtime/debug"
	"strings"
	"sync"
	"syscall"
)

// Archive describes a tar archive: plain, or compressed with xz, gzip or bzip2.
type Archive struct {
	// Name is for messages. The format is told from the content.
	Name string
	// Size is the size of the archive as it is read, if that is known.
	Size int64
	// SHA256 is the digest that the archive must have. Empty means no check.
	SHA256 string
	// Strip is how many leading folders to drop from each name.
	Strip int
	// Durable makes the files reach the disk before Unpack returns.
	Durable bool
	// XZ is the path of the host's xz, which is faster than the built-in decoder.
	XZ string
	// Progress is told how much of Size has been read. It is called from another goroutine.
	Progress func(done, total int64)

	limits limits
}

// limits bound what an archive may ask for. docs/trust.md states them.
type limits struct {
	bytes      int64
	entries    int
	dictionary int64
}

func (a Archive) withDefaults() Archive {
	if a.limits == (limits{}) {
		a.limits = limits{bytes: 4 << 30, entries: 200_000, dictionary: 128 << 20}
	}
	return a
}

// Unpack reads, hashes, decompresses and writes an archive into dir, all at once. Nothing in dir may be trusted unless
// it succeeds; when it fails, the caller removes dir. If Unpack creates dir, only its owner can enter it. With Strip,
// dir takes the place of the archive's top folder, and becomes readable by everyone once the digest has matched.
func Unpack(ctx context.Context, r io.Reader, dir string, a Archive) error {
	a = a.withDefaults()
	if a.Size > a.limits.bytes {
		return a.tooLarge("is larger than " + Bytes(a.limits.bytes))
	}
	// By default Go lets the heap double between collections. Here the heap is a few large buffers, which are cheap to
	// collect, so collecting more often halves the memory at little cost.
	defer debug.SetGCPercent(debug.SetGCPercent(10))
	err := a.unpack(ctx, r, dir)
	switch {
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT):
		return &Error{Cause: DiskFull, Err: err, Advice: "free some space and run the same command again",
			Message: fmt.Sprintf("the disk is full: cannot unpack %s into %s: %v", a.Name, dir, innermost(err))}
	}
	return err
}

func (a Archive) unpack(ctx context.Context, r io.Reader, dir string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	tree, err := newTree(dir, a)
	if err != nil {
		return err
	}
	defer tree.close()
	flush := func() error { return nil }
	if a.Durable {
		flush = flushBehind(ctx, dir)
	}
	if err := a.read(ctx, r, func(plain io.Reader) error { return a.eachEntry(plain, tree.add) }); err != nil {
		return err
	}
	if a.Strip > 0 {
		if err := os.Chmod(dir, 0o755); err != nil {
			return err
		}
	}
	return flush()
}

// read gives the tar stream in r to use, and then checks the digest of all of r.
func (a Archive) read(ctx context.Context, r io.Reader, use func(io.Reader) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	source := &meter{source: r, archive: a, hash: sha256.New()}
	defer source.silence()
	packed := bufio.NewReader(readAhead(ctx, source, 1<<20))
	err := a.decompress(ctx, packed, use)
	if err != nil && CauseOf(err) != Damaged {
		return err
	}
	// The rest is read even when decoding has failed. A broken download or a wrong digest tells the user more than the
	// decoder's error does.
	if _, err := io.Copy(io.Discard, packed); err != nil {
		return err
	}
	if got := hex.EncodeToString(source.hash.Sum(nil)); a.SHA256 != "" && !strings.EqualFold(got, a.SHA256) {
		return fail(WrongDigest, "the file is damaged or is not the one meant, so check the digest and the mirror, then run again",
			"%s has the wrong SHA-256 digest (checksum mismatch): expected %s, got %s", a.Name, a.SHA256, got)
	}
	return err
}

func (a Archive) tooLarge(what string) *Error {
	return fail(TooLarge, "no real archive comes near that, so check where this one came from",
		"refusing %s: it %s, the limit", a.Name, what)
}

// damaged explains an error from reading the archive's content.
func (a Archive) damaged(err error) error {
	if CauseOf(err) != "" {
		return err
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		err = errors.New("it ends too early")
	}
	return fail(Damaged, "get a new copy of it", "%s is damaged or is not a tar archive: %v", a.Name, err)
}

// meter hashes and counts the archive as it arrives.
type meter struct {
	source  io.Reader
	archive Archive
	hash    hash.Hash
	done    int64
	// mu guards archive.Progress.
	mu sync.Mutex
}

// silence stops the reports of progress. A read may still be under way after Unpack has failed, and must not report
// then.
func (m *meter) silence() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.archive.Progress = nil
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.source.Read(p)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.hash.Write(p[:n])
	if m.done += int64(n); m.done > m.archive.limits.bytes {
		return 0, m.archive.tooLarge("is larger than " + Bytes(m.archive.limits.bytes))
	}
	if m.archive.Progress != nil && n > 0 {
		m.archive.Progress(m.done, max(m.archive.Size, 0))
	}
	return n, err
}
