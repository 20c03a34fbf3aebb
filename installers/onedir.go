package installers

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// archive is a onedir to install: a download, or a local file.
type archive struct {
	url, file string
	sha256    string
	size      int64
}

func (a archive) name() string { return filepath.Base(a.url + a.file) }

func (j *job) addOnedir(ctx context.Context) error {
	source, current, err := j.findArchive(ctx)
	if err != nil {
		return err
	}
	if !current {
		j.record.From, j.record.SHA256 = source.file, source.sha256
	}
	unpack := plan.Step{Title: "Download and unpack " + source.name(), Details: []string{text.Redact(source.url + source.file)}}
	if source.file != "" {
		unpack.Title = "Unpack " + source.name()
	}
	if source.sha256 != "" {
		unpack.Details = append(unpack.Details, "It must have the SHA-256 "+source.sha256+".")
	}
	j.addTree(current, unpack, func(ctx context.Context, tx *plan.Tx, staging *plan.Staging) (string, error) {
		if err := j.unpack(ctx, tx, source, staging.Dir); err != nil {
			return "", err
		}
		return j.target.String() + " " + source.sha256, carryExtras(j.glob(j.dir, "extras-*"), staging)
	})
	return nil
}

// findArchive returns the archive that the request means, and whether the
// installed tree is already that one and whole.
func (j *job) findArchive(ctx context.Context) (a archive, current bool, err error) {
	if j.req.From != "" {
		if a, err = j.localArchive(j.req.From, j.req.SHA256); err == nil && j.holdsArchive(a.sha256) && j.healthy() {
			err = j.acceptLocalVersion(a, j.found.version)
			return a, true, err
		}
		return a, false, err
	}
	if j.want.isExact() && j.holdsRelease(j.want.exact) {
		// No network is needed to keep it, nor to mend it from the file that it came from.
		if j.setTarget(j.want.exact); j.healthy() {
			return archive{url: j.repo.OnedirURL(j.target, j.platform.Arch)}, true, nil
		}
		if a, err := j.localArchive(j.previous.From, j.previous.SHA256); err == nil {
			return a, false, nil
		}
	}
	j.noteRepository()
	listed, err := j.resolveVersion(ctx)
	switch {
	case err == nil:
	case !listed && j.want.isExact() && fetch.Answered(err):
		// A mirror may serve its files and list nothing.
		j.setTarget(j.want.exact)
	case listed:
		return a, false, err
	default:
		return archive{url: j.repoName() + "/saltproject-generic/onedir/VERSION/salt-VERSION-onedir.tar.xz", sha256: j.req.SHA256}, false, j.unresolved(err)
	}
	if j.holdsRelease(j.target) && j.healthy() {
		return archive{url: j.repo.OnedirURL(j.target, j.platform.Arch)}, true, nil
	}
	artifact, err := j.repo.Onedir(ctx, j.target, j.platform.Arch)
	if err != nil {
		return a, false, err
	}
	digest, err := artifact.Digest(requiredDigest(j.req, j.previous, j.target))
	return archive{url: artifact.URL, sha256: digest, size: artifact.Size}, false, err
}

func (j *job) holdsRelease(v salt.Version) bool {
	if _, ours := plan.TreeLabel(j.h, j.dir); !ours {
		// Salt does not report its rebuild.
		v = v.Upstream()
	}
	return j.found.version == v && (j.req.SHA256 == "" || j.holdsArchive(j.req.SHA256))
}

func (j *job) holdsArchive(digest string) bool {
	label, _ := plan.TreeLabel(j.h, j.dir)
	return strings.HasSuffix(label, " "+digest)
}

// localArchive takes the digest from the request, else from FILE.sha256.
func (j *job) localArchive(file, digest string) (archive, error) {
	info, err := os.Stat(file)
	if err == nil && info.IsDir() {
		err = errors.New("it is a directory")
	}
	if err != nil {
		return archive{}, fmt.Errorf("--from needs a onedir archive (salt-VERSION-onedir-linux-CPU.tar.xz), and cannot read %s: %w", file, err)
	}
	if digest == "" {
		if digest, err = digestBeside(file); err != nil {
			return archive{}, err
		}
	}
	if j.req.Version != "" && salt.IsDevelopmentBuild(filepath.Base(file)) {
		return archive{}, usagef("%s is a development build, not Salt %s: leave out the version, or give another file", file, j.want)
	}
	a := archive{file: file, sha256: digest, size: info.Size()}
	if name, ok := strings.CutPrefix(a.name(), "salt-"); ok && !salt.LooseVersion(name).IsZero() {
		return a, j.acceptLocalVersion(a, salt.LooseVersion(name))
	}
	j.setTarget(salt.Version{})
	return a, nil
}

// acceptLocalVersion makes a file's release the one asked for, so that a later
// run without --from keeps it and needs no network.
func (j *job) acceptLocalVersion(a archive, v salt.Version) error {
	if j.req.Version != "" && !v.IsZero() && !j.want.allows(v) {
		return usagef("%s holds Salt %s, not %s: leave out the version, or give another file", a.name(), v, j.want)
	}
	j.setTarget(v)
	j.record.Request = v.String()
	return nil
}

func (j *job) unpack(ctx context.Context, tx *plan.Tx, a archive, staged string) error {
	var stream io.ReadCloser
	var err error
	if a.file != "" {
		stream, err = os.Open(a.file)
	} else {
		var size int64
		if stream, size, err = j.client.WithNotify(tx.Notify).Open(ctx, a.url); size > 0 {
			a.size = size
		}
	}
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	// The size unpacked is not known yet. A onedir takes some five times its
	// archive, so this refuses only what cannot fit.
	if err := j.checkRoom(filepath.Dir(j.dir), 2*a.size); err != nil {
		return err
	}
	err = fetch.Unpack(ctx, stream, j.h.Path(staged), fetch.Archive{
		Name: a.name(), Size: a.size, SHA256: a.sha256, Strip: 1, Durable: true,
		XZ: (&host.Host{Env: j.h.Env}).LookPath("xz"), Progress: tx.Progress,
	})
	switch {
	case err != nil:
		return err
	case !j.h.Exists(staged + "/" + j.mainProgram()):
		return fmt.Errorf("%s is not a onedir of Salt: it has no salt/%s. Check the file or the mirror", a.name(), j.mainProgram())
	case j.target.IsZero():
		return j.acceptLocalVersion(a, j.treeVersion(ctx, staged, staged))
	}
	return nil
}

func (j *job) checkRoom(dir string, need int64) error {
	if free, known := j.h.FreeSpace(dir); known && free < need {
		return fmt.Errorf("not enough disk space: %s has %s free, and Salt needs more than %s there. Free some space and run the same command again",
			dir, fetch.Bytes(free), fetch.Bytes(need))
	}
	return nil
}
