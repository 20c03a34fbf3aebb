package mirror

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/repo"
)

// maxFile bounds a download whose size no index gives.
const maxFile = 4 << 30

// reporter tells the user how far one step has come.
type reporter struct {
	step    int
	observe func(plan.Event)
	// done and total count the bytes of all the step's downloads. total is zero when it is unknown.
	done, total int64
}

func (r *reporter) notify(notice string) { r.observe(plan.Event{Step: r.step, Notice: notice}) }

func (r *reporter) advance(bytes int64) {
	if r.done += bytes; bytes > 0 {
		r.observe(plan.Event{Step: r.step, Done: r.done, Total: r.total})
	}
}

// download fetches a file into the mirror's hidden folder, checks it, and returns its name there. What an earlier run
// has fetched of it is kept, if there is a digest to check the result with.
func (j *Job) download(ctx context.Context, address string, file repo.File, report *reporter) (string, error) {
	name := j.folder.name(fmt.Sprintf("%s/%x", partialPath, sha256.Sum256([]byte(file.Path+" "+file.Digest))))
	if err := os.MkdirAll(j.folder.name(partialPath), 0o755); err != nil {
		return "", err
	}
	before := report.done
	if info, err := os.Stat(name); err == nil && file.Digest != "" {
		if checkFile(name, file) == nil {
			report.advance(info.Size())
			return name, nil
		}
		if info.Size() > 0 && (file.Size == 0 || info.Size() < file.Size) {
			report.notify(fmt.Sprintf("Resuming %s after %s", file.Path, fetch.Bytes(info.Size())))
			// When the kept part turns out to be damaged, one more download from the start cures that.
			if err := j.appendRest(ctx, address, name, file, report); !isSpoilt(err) {
				return name, err
			}
		}
	}
	_ = os.Remove(name)
	report.done = before
	return name, j.appendRest(ctx, address, name, file, report)
}

// isSpoilt reports whether an error means that the bytes so far are of no use.
func isSpoilt(err error) bool {
	cause := fetch.CauseOf(err)
	return cause == fetch.WrongDigest || cause == fetch.Changed || cause == fetch.TooLarge || cause == fetch.HTML
}

// appendRest adds what the file called name lacks, and checks the whole. It removes a file that is of no use.
func (j *Job) appendRest(ctx context.Context, address, name string, file repo.File, report *reporter) error {
	out, err := os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	err = j.receive(ctx, address, out, file, report)
	if err = cmp.Or(err, out.Sync(), out.Close()); err == nil && file.Digest != "" {
		err = checkFile(name, file)
	}
	if fetch.CauseOf(err) == fetch.WrongDigest && startsAsWebPage(name) {
		err = fetch.HTMLError(file.Path)
	}
	if info, statErr := os.Stat(name); isSpoilt(err) || (err != nil && statErr == nil && info.Size() == 0) {
		_ = os.Remove(name)
	}
	return err
}

func (j *Job) receive(ctx context.Context, address string, out *os.File, file repo.File, report *reporter) error {
	body, size, err := j.client.WithNotify(report.notify).Resume(ctx, address, out)
	if err != nil {
		return err
	}
	defer body.Close()
	have, err := out.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	if file.Size == 0 && size > 0 {
		report.total += size
	}
	report.advance(have)
	// One byte beyond the known size is enough to fail the digest.
	rest := io.LimitReader(body, cmp.Or(file.Size, maxFile)+1-have)
	for {
		// A local file does not notice a cancelled context, so the copy looks between its pieces.
		const piece = 256 << 10
		n, err := io.CopyN(out, rest, piece)
		report.advance(n)
		j.downloaded += n
		switch have += n; {
		case have > maxFile:
			return &fetch.Error{Cause: fetch.TooLarge, Message: file.Path + " is larger than the limit of " + fetch.Bytes(maxFile)}
		case errors.Is(err, io.EOF) && fetch.CauseOf(err) == "":
			return nil
		case err != nil || ctx.Err() != nil:
			return cmp.Or(err, context.Cause(ctx))
		}
	}
}

func startsAsWebPage(name string) bool {
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 512))
	return fetch.IsHTML(start)
}

// copyFiles brings into the mirror those files of the repository that it lacks.
func (j *Job) copyFiles(ctx context.Context, files []repo.File, report *reporter) error {
	files = j.folder.lacking(files)
	report.total = totalSize(files)
	for _, file := range files {
		name, err := j.download(ctx, j.source.FileURL(file.Path), file, report)
		if err != nil {
			return err
		}
		if err := j.folder.place(name, file); err != nil {
			return err
		}
	}
	return nil
}

func totalSize(files []repo.File) (total int64) {
	for _, file := range files {
		total += file.Size
	}
	return total
}
