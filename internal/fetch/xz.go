package fetch

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/ulikunitz/xz"
	"github.com/ulikunitz/xz/lzma"
)

const xzMagic = "\xfd7zXZ\x00"

func (a Archive) dictionaryTooLarge() error {
	return a.tooLarge("needs an xz dictionary larger than " + Bytes(a.limits.dictionary))
}

// xzReader is the built-in decoder.
type xzReader struct {
	decoder io.Reader
	archive Archive
}

func (a Archive) newXZReader(packed *bufio.Reader) (io.Reader, error) {
	decoder, err := xz.ReaderConfig{DictCap: int(a.limits.dictionary)}.NewReader(packed)
	return xzReader{decoder, a}, err
}

func (r xzReader) Read(p []byte) (int, error) {
	n, err := r.decoder.Read(p)
	if _, ok := errors.AsType[*lzma.ErrDictSize](err); ok {
		err = r.archive.dictionaryTooLarge()
	}
	return n, err
}

// xzProgram is the host's xz at work. It is a filter between two pipes, which
// the host package's commands cannot be.
type xzProgram struct {
	archive Archive
	cmd     *exec.Cmd
	in, out *os.File
	stderr  bytes.Buffer
}

// startXZ returns nil when the host has no xz that takes our options, as BusyBox's does not.
func (a Archive) startXZ(ctx context.Context) *xzProgram {
	if a.XZ == "" {
		return nil
	}
	command := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, a.XZ, args...)
		// XZ_OPT must not reach it, nor the terminal's Ctrl-C.
		cmd.Env = []string{"LC_ALL=C"}
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		return cmd
	}
	if version, err := command("--version").Output(); err != nil || !bytes.Contains(version, []byte("XZ Utils")) {
		return nil
	}
	// The decoder's own state is far below the megabyte added here.
	limit := fmt.Sprintf("--memlimit-decompress=%d", a.limits.dictionary+1<<20)
	p := &xzProgram{archive: a, cmd: command("--decompress", "--stdout", "--threads=1", limit)}
	stdin, in, err := os.Pipe()
	if err != nil {
		return nil
	}
	defer stdin.Close()
	out, stdout, err := os.Pipe()
	if err != nil {
		in.Close()
		return nil
	}
	defer stdout.Close()
	widen(in)
	widen(out)
	p.in, p.out = in, out
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = stdin, stdout, &p.stderr
	if p.cmd.Start() != nil {
		in.Close()
		out.Close()
		return nil
	}
	return p
}

func (p *xzProgram) run(packed io.Reader, use func(io.Reader) error) error {
	fed := make(chan struct{})
	go func() {
		defer close(fed)
		defer p.in.Close()
		// An error of the source comes again when the caller reads the rest.
		_, _ = io.Copy(p.in, packed)
	}()
	err := use(bufio.NewReaderSize(p.out, chunkSize))
	p.out.Close()
	if err != nil {
		_ = p.cmd.Process.Kill()
	}
	exit := p.cmd.Wait()
	if err != nil && CauseOf(err) != Damaged {
		return err
	}
	complaint := strings.TrimSpace(strings.ReplaceAll(p.stderr.String(), "(stdin): ", ""))
	if strings.Contains(complaint, "Memory usage limit") {
		return p.archive.dictionaryTooLarge()
	}
	<-fed
	switch {
	case complaint != "" && exit != nil:
		return p.archive.damaged(errors.New(complaint))
	case err == nil && exit != nil:
		return fmt.Errorf("decompressing %s: %s: %w", p.archive.Name, p.cmd.Path, exit)
	}
	return err
}
