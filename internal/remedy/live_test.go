package remedy

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/python"
)

// fakeApt has python3-yaml installed, offers python3-zmq too, and knows no other package.
type fakeApt struct{ pkgmgr.Manager }

func (fakeApt) Installed(_ context.Context, name string) (string, bool) {
	return "1", name == "python3-yaml"
}

func (fakeApt) PlanReinstall(_ context.Context, name string) pkgmgr.Reinstallation {
	return pkgmgr.Reinstallation{Argument: name, Offered: pkgmgr.Yes}
}

func (fakeApt) Owner(_ context.Context, path string) (string, bool) {
	return "python3-yaml", path == "/usr/lib/yaml"
}

func (fakeApt) Available(_ context.Context, name string) pkgmgr.Availability {
	if slices.Contains([]string{"python3-yaml", "python3-zmq"}, name) {
		return pkgmgr.Yes
	}
	return pkgmgr.No
}

func TestALiveMachineGetsActions(t *testing.T) {
	target := func(owner Owner, live Live) Target {
		live.Packages, live.Context, live.Module = fakeApt{pkgmgr.For(nil, "apt")}, t.Context(), "kit"
		live.AsInstaller = func(command []string) []string { return append([]string{"as-owner"}, command...) }
		return Target{Owner: owner, Family: "debian", Python: "python3", PythonVersion: "3.11", Live: &live}
	}
	system, venv, zmq := target(Distribution, Live{}), target(Venv, Live{}), ByModule("zmq")
	stray := Copy{Library: zmq, Path: "/local/zmq", Place: python.Local, Files: SetAside{Dir: "/local", Paths: []string{"/local/zmq"}}}
	packaged := Copy{Library: ByModule("yaml"), Path: "/usr/lib/yaml"}
	for name, c := range map[string]struct {
		got               Remedy
		actions, lastLine string
	}{
		"offered":         {Obtain(system, zmq), "AddPackage", "apt-get install python3-zmq"},
		"not offered":     {Obtain(system, ByModule("tornado")), "", ""},
		"owned":           {ReinstallCopy(venv, packaged), "RestorePackage", "apt-get install --reinstall python3-yaml"},
		"owned by nobody": {ReinstallCopy(system, stray), "SetAside AddPackage", "apt-get install python3-zmq"},
		"no pip":          {Obtain(target(Venv, Live{LacksPip: true}), zmq), "EnsurePip RunPip", "as-owner python3 -m pip install pyzmq"},
		"no ensurepip": {Obtain(target(Venv, Live{LacksPip: true, LacksEnsurepip: true}), zmq), "",
			"as-owner python3 -m pip install pyzmq"},
		"saltup's own": {InstallPip(target(Venv, Live{MadeBySaltup: true, CanRebuild: true})), "RebuildInstall", "saltup doctor --fix"},
	} {
		var actions []string
		for _, action := range c.got.Actions {
			actions = append(actions, strings.TrimPrefix(fmt.Sprintf("%T", action), "remedy."))
		}
		lines := append([]string{""}, c.got.Lines()...)
		if strings.Join(actions, " ") != c.actions || lines[len(lines)-1] != c.lastLine || strings.Contains(c.got.Advice, "onedir") {
			t.Errorf("%s: got %q and %q; the advice is %q", name, actions, lines, c.got.Advice)
		}
	}
}
