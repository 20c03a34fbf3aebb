package installers

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/saltup/saltup/internal/fetch"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltpip"
)

// onedirMethod unpacks the archive in which Salt ships itself with a Python of its own.
type onedirMethod struct{ *machine }

func (m onedirMethod) layout() layout {
	return layout{tree: salt.OnedirDir, python: saltpip.Environment{Host: m.h, Home: salt.OnedirDir}, buildsImages: true}
}

func (onedirMethod) launcher(program string) string { return salt.OnedirDir + "/" + program }

func (onedirMethod) programs() []string { return salt.Launchers() }

func (onedirMethod) survivesUninstall(string) bool { return false }

func (m onedirMethod) check(d *draft, req Request) error {
	if req.KeyFingerprint != "" && req.KeyFingerprint != repo.DefaultFingerprint {
		d.warn("Request.KeyFingerprint has no effect here: a onedir is not signed. Request.SHA256 holds it to a digest.")
	}
	return checkOfficialBuilds(m.platform, salt.Onedir)
}

func (m onedirMethod) defaultReason() string {
	if m.platform.Family == "arch" {
		return "since Arch's repositories no longer carry Salt"
	}
	return "since Salt has no packages for this distribution"
}

func (m onedirMethod) addInstall(ctx context.Context, in *installer) error {
	finder := archiveFinder{
		machine: m.machine, req: in.req, release: in.release, record: in.draft.record,
		installedRelease: in.found.version, installedWorks: in.imports.installedWorks,
	}
	source, isCurrent, err := finder.find(ctx)
	if err != nil {
		return err
	}
	if !isCurrent {
		in.draft.record.From, in.draft.record.SHA256 = source.file, source.sha256
	}
	build := func(ctx context.Context, tx *plan.Tx, staging *plan.Staging) (string, error) {
		err := m.unpack(ctx, tx, in.release.client, source, staging.Dir)
		switch program := in.roles.mainProgram(); {
		case err != nil:
		case !m.h.Exists(staging.Dir + "/" + program):
			err = fmt.Errorf("%s is not a onedir of Salt: it has no salt/%s. Check the file or the mirror", source.name(), program)
		case in.release.target.IsZero():
			err = finder.acceptLocalRelease(source, treeVersion(ctx, m.machine, staging.Dir, staging.Dir))
		}
		if err != nil {
			return "", err
		}
		return in.release.target.String() + " " + source.sha256, m.carryExtras(staging)
	}
	return in.addTree(ctx, treeBuild{isCurrent: isCurrent, step: source.describe(), build: build, lacksBytecode: true})
}

func (m onedirMethod) unpack(ctx context.Context, tx *plan.Tx, client *fetch.Client, a archive, staged string) error {
	var stream io.ReadCloser
	var err error
	if a.file != "" {
		stream, err = os.Open(a.file)
	} else {
		var size int64
		if stream, size, err = client.WithNotify(tx.Notify).Open(ctx, a.url); size > 0 {
			a.size = size
		}
	}
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	// The unpacked size is not known yet. A onedir takes about five times the size
	// of its archive, so asking for twice that size refuses only what cannot fit.
	parent, need := filepath.Dir(salt.OnedirDir), 2*a.size
	if free, known := m.h.FreeSpace(parent); known && free < need {
		return fmt.Errorf("not enough disk space: %s has %s free, and Salt needs more than %s there. "+
			"Free some space and run the same command again", parent, fetch.Bytes(free), fetch.Bytes(need))
	}
	return fetch.Unpack(ctx, stream, m.h.Path(staged), fetch.Archive{
		Name: a.name(), Size: a.size, SHA256: a.sha256, Strip: 1, Durable: true,
		XZ: (&host.Host{Env: m.h.Env}).LookPath("xz"), Progress: tx.Progress,
	})
}

// carryExtras gives a staged onedir the libraries that salt-pip has put in the live one.
func (m onedirMethod) carryExtras(staging *plan.Staging) error {
	for _, dir := range m.layout().python.ExtrasDirs() {
		if err := staging.Carry(filepath.Base(dir)); err != nil {
			return err
		}
	}
	return nil
}
