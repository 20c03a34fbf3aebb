package doctor

import (
	"context"
	"errors"
	"os"
	"runtime"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/python"
)

// maxProbes bounds how many Pythons besides the examined one start at a time. A machine can have hundreds on PATH.
func maxProbes() int { return min(max(4, runtime.GOMAXPROCS(0)), 16) }

// described is an interpreter that was only asked about itself.
type described struct {
	site *python.Site
	err  error
}

// siteOf returns the module path of any interpreter. It is empty on an error.
func (f *facts) siteOf(ctx context.Context, interpreter string) (*python.Site, error) {
	return f.siteAs(ctx, interpreter, "")
}

// siteAs is siteOf for an interpreter that a state runs as the given user.
func (f *facts) siteAs(ctx context.Context, interpreter, user string) (*python.Site, error) {
	id := identity(f.host, interpreter)
	if id == identity(f.host, f.launcher.Python) {
		if e := f.main(ctx); e.started() {
			return e.site, nil
		}
		return f.main(ctx).site, f.main(ctx).err
	}
	account := f.accounts.get(user+":"+interpreter, func() []host.User { return []host.User{pythonAccount(ctx, f, interpreter, user)} })[0]
	d := f.sites.get(account.Name+":"+id, func() described {
		probe := python.Probe{Host: f.host, Launcher: python.Launcher{Python: interpreter}}
		if account.UID != os.Geteuid() {
			probe.User, probe.Env = account.Name, environmentOf(account)
		}
		f.probeSlots <- struct{}{}
		defer func() { <-f.probeSlots }()
		outcome, err := runProbe(ctx, probe)
		return described{python.NewSite(f.host, outcome.Info), err}
	})
	return d.site, d.err
}

// pythonAccount returns the account as which to ask an interpreter about itself.
func pythonAccount(ctx context.Context, f *facts, interpreter, user string) host.User {
	l := python.Launcher{Python: interpreter}
	chosen := onSearchPath(f.host, interpreter) || f.isChosen(ctx, l)
	for _, role := range f.roles {
		if user == "" && !chosen && f.serviceStart(ctx, role).probe.Launcher.Python == interpreter {
			user = f.daemons[role].User
		}
	}
	return accountFor(f.host, user, func() host.Control {
		if chosen {
			return host.Control{}
		}
		return controlOfPython(f.host, l, nil)
	})
}

// unasked reports whether a probe's error says nothing about the interpreter: it was not started, or the machine was
// too busy to run it.
func unasked(err error) bool {
	_, skipped := errors.AsType[skip](err)
	hung, silent := errors.AsType[*python.HungError](err)
	return skipped || (silent && hung.Starved)
}

// whyNotStarted is the reason for which a check that needs the program's Python is skipped.
func whyNotStarted(err error) skip {
	if unasked(err) {
		return skip(err.Error())
	}
	return "its Python does not start"
}
