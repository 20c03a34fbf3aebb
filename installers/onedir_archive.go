package installers

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// archive is a onedir to install. Either url or file is set.
type archive struct {
	url, file string
	sha256    string
	size      int64
}

func (a archive) name() string { return filepath.Base(a.url + a.file) }

// describe returns the title and the details of the step that unpacks the archive.
func (a archive) describe() plan.Step {
	step := plan.Step{Title: "Download and unpack " + a.name(), Details: []string{text.Redact(a.url + a.file)}}
	if a.file != "" {
		step.Title = "Unpack " + a.name()
	}
	if a.sha256 != "" {
		step.Details = append(step.Details, "It must have the SHA-256 "+a.sha256+".")
	}
	return step
}

// archiveFinder works out which onedir archive a request means.
type archiveFinder struct {
	*machine
	req     Request
	release *releaseChoice
	record  *salt.Record
	// installedRelease is that of the live onedir, and installedWorks reports whether it imports.
	installedRelease salt.Version
	installedWorks   func() bool
}

// find returns the archive, and whether the live onedir already came from it and works.
func (f archiveFinder) find(ctx context.Context) (a archive, isCurrent bool, err error) {
	release, want := f.release, f.release.want
	if f.req.From != "" {
		if a, err = f.localArchive(f.req.From, f.req.SHA256); err == nil && f.holdsArchive(a.sha256) && f.installedWorks() {
			return a, true, f.acceptLocalRelease(a, f.installedRelease)
		}
		return a, false, err
	}
	if want.IsExact() && f.holdsRelease(want.Exact) {
		// No network is needed to keep this release, or to mend it from the file that it came from.
		if release.setTarget(want.Exact); f.installedWorks() {
			return archive{url: release.repo.OnedirURL(release.target, f.platform.Arch)}, true, nil
		}
		if a, err := f.localArchive(f.previous.From, f.previous.SHA256); err == nil {
			return a, false, nil
		}
	}
	release.noteRepository()
	listed, err := release.resolve(ctx)
	switch {
	case err == nil:
	case !listed && want.IsExact() && fetch.Answered(err):
		// A mirror may serve its files and have no listing.
		release.setTarget(want.Exact)
	case listed:
		return a, false, err
	default:
		pattern := release.repoName() + "/saltproject-generic/onedir/VERSION/salt-VERSION-onedir.tar.xz"
		return archive{url: pattern, sha256: f.req.SHA256}, false, release.unreachable(err)
	}
	if f.holdsRelease(release.target) && f.installedWorks() {
		return archive{url: release.repo.OnedirURL(release.target, f.platform.Arch)}, true, nil
	}
	artifact, err := release.repo.Onedir(ctx, release.target, f.platform.Arch)
	if err != nil {
		return a, false, err
	}
	digest, err := artifact.Digest(requiredDigest(f.req, f.previous, release.target))
	return archive{url: artifact.URL, sha256: digest, size: artifact.Size}, false, err
}

// holdsRelease reports whether the live onedir is this release, and has the digest that was asked for, if any.
func (f archiveFinder) holdsRelease(v salt.Version) bool {
	if !f.madeTree(salt.OnedirDir) {
		// Only saltup's label tells a rebuild such as 3008.1-1 from its release. Salt itself reports 3008.1.
		v = v.Upstream()
	}
	return f.installedRelease == v && (f.req.SHA256 == "" || f.holdsArchive(f.req.SHA256))
}

// holdsArchive reports whether the live onedir was unpacked from an archive with this digest.
func (f archiveFinder) holdsArchive(digest string) bool {
	label, _ := plan.TreeLabel(f.h, salt.OnedirDir)
	return strings.HasSuffix(label, " "+digest)
}

// localArchive describes an archive on this machine. If no digest is given, it reads FILE.sha256.
func (f archiveFinder) localArchive(file, digest string) (archive, error) {
	info, err := os.Stat(file)
	if err == nil && info.IsDir() {
		err = errors.New("it is a directory")
	}
	if err != nil {
		return archive{}, fmt.Errorf("Request.From needs a onedir archive (salt-VERSION-onedir-linux-CPU.tar.xz), and cannot read %s: %w",
			file, err)
	}
	if digest == "" {
		if digest, err = digestBeside(file); err != nil {
			return archive{}, err
		}
	}
	if f.req.Version != "" && salt.IsDevelopmentBuild(filepath.Base(file)) {
		return archive{}, usagef("From", "%s is a development build, not Salt %s: leave out the version, or give another file",
			file, f.release.want)
	}
	a := archive{file: file, sha256: digest, size: info.Size()}
	if name, ok := strings.CutPrefix(a.name(), "salt-"); ok && !salt.LooseVersion(name).IsZero() {
		return a, f.acceptLocalRelease(a, salt.LooseVersion(name))
	}
	f.release.setTarget(salt.Version{})
	return a, nil
}

// acceptLocalRelease records a local archive's release as the one that was asked for,
// so that a later run without Request.From keeps it and needs no network.
func (f archiveFinder) acceptLocalRelease(a archive, v salt.Version) error {
	if f.req.Version != "" && !v.IsZero() && !f.release.want.Allows(v) {
		return usagef("From", "%s holds Salt %s, not %s: leave out the version, or give another file", a.name(), v, f.release.want)
	}
	f.release.setTarget(v)
	f.record.Request = v.String()
	return nil
}

// digestBeside reads a local archive's digest from FILE.sha256.
func digestBeside(file string) (string, error) {
	const refusal = "there is no digest for %s, and saltup installs nothing unchecked: "
	data, err := host.New("").ReadStart(file+".sha256", fetch.MaxDigestFile+1)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf(refusal+"give it with Request.SHA256, or put it in %[1]s.sha256", file)
	} else if err != nil {
		return "", fmt.Errorf(refusal+"%w. Give the digest with Request.SHA256", file, err)
	}
	digest, err := fetch.DigestFor(data, filepath.Base(file))
	if err != nil {
		return "", fmt.Errorf(refusal+"%[1]s.sha256 %w. Correct that file, or give the digest with Request.SHA256", file, err)
	}
	return digest, nil
}
