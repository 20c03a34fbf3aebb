package installers

import (
	"bytes"
	"cmp"
	"context"
	"runtime"
	"slices"

	"github.com/saltup/saltup/detect"
	"github.com/saltup/saltup/internal/daemon"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
	"github.com/saltup/saltup/internal/service"
)

// machine is the host that a plan is made for, and what saltup knew of it before this run.
type machine struct {
	h        *host.Host
	platform detect.Platform
	// image is set when the plan works on the files under Request.Root, where nothing runs.
	image     bool
	configDir string
	// packages is nil where saltup cannot drive the package manager.
	packages  pkgmgr.Manager
	packaging packaging
	daemons   *daemon.Supervisor

	receipt *plan.Receipt
	// previous is what earlier runs were asked for.
	previous salt.Record
	// settled is previous without the request of an unfinished run, which may still be undone.
	settled salt.Record
}

func openMachine(ctx context.Context, h *host.Host, req Request) (m *machine, err error) {
	m = &machine{h: h, image: req.Root != "" && h.Root != ""}
	if m.platform, err = detect.Detect(ctx, h.Root); err != nil {
		return nil, &UsageError{message: err.Error()}
	}
	if m.receipt, err = plan.ReadReceipt(h); err != nil {
		return nil, err
	}
	if m.previous, err = salt.RecordOf(m.receipt); err != nil {
		return nil, err
	}
	if settled, err := plan.ReadSettledReceipt(h); err == nil {
		m.settled, _ = salt.RecordOf(settled)
	}
	if m.packages = pkgmgr.For(h, m.platform.PackageManager); m.packages != nil {
		m.packages = m.packages.With(pkgmgr.Options{Env: req.proxyEnv(), Insecure: req.Insecure})
	}
	m.packaging = packagingOf(m.platform.PackageManager)
	if m.platform.PackageManager == "zypper" && !m.takesSaltsRPMs(req) {
		m.packaging.addRepository = nil
	}
	m.configDir = cmp.Or(req.ConfigDir, salt.ConfigDir(m.platform.OS))
	m.daemons = &daemon.Supervisor{Host: h, Init: service.For(h, m.platform.Init), ConfigDir: m.configDir, Image: m.image}
	return m, nil
}

// hasInit reports whether an init system runs on the machine. A container often has none.
func (m *machine) hasInit() bool { return m.daemons.Init.Name() != "none" }

// canRunPrograms reports whether the machine's programs can be run from here. An image may be for another CPU or C library.
func (m *machine) canRunPrograms() bool {
	here := host.New("")
	return !m.image || (m.platform.OS == runtime.GOOS && m.platform.Arch == runtime.GOARCH &&
		(len(here.Glob("/lib/ld-musl-*")) == 0 || len(here.Glob("/lib*/ld-linux*")) > 0))
}

// isPending reports whether an earlier run has left this work undone.
func (m *machine) isPending(mark string) bool { return slices.Contains(m.receipt.Pending, mark) }

func (m *machine) config(role string) *saltconf.Config { return saltconf.Read(m.h, m.configDir, role) }

// holds reports whether a file has exactly these contents.
func (m *machine) holds(path string, data []byte) bool {
	now, err := m.h.ReadFile(path)
	return err == nil && bytes.Equal(now, data)
}

// isWritten reports whether one of saltup's files needs no writing. Either it has
// these contents, or saltup gave it these contents and the user has edited it since.
func (m *machine) isWritten(path string, data []byte) bool {
	return m.holds(path, data) || (m.receipt.Wrote(path, data) && m.h.Exists(path))
}

// sameFile reports whether two paths lead to one file once links are followed.
func (m *machine) sameFile(a, b string) bool {
	first, err := m.h.Resolve(a)
	second, _ := m.h.Resolve(b)
	return err == nil && first == second
}

// madeTree reports whether saltup made the onedir or the venv in dir.
func (m *machine) madeTree(dir string) bool {
	_, made := plan.TreeLabel(m.h, dir)
	return made
}

// mayReplaceTree reports whether saltup may replace or remove a tree: it made that one, or the tree is in a default place.
func (m *machine) mayReplaceTree(dir string) bool {
	return m.madeTree(dir) || dir == salt.OnedirDir || dir == salt.VenvDir
}
