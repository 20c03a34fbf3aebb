package doctor

import (
	"context"

	"github.com/saltup/saltup/detect"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/salt"
)

// facts is what the checks share. Its fields do not change while they run.
type facts struct {
	opts     Options
	host     *host.Host
	platform detect.Platform
	// salt is true when the program to examine is Salt, installed or not.
	salt bool
	// launcher starts the program. Its Path is empty when there is none.
	launcher python.Launcher
}

// hasSalt is the condition of the checks that need an installed Salt.
func hasSalt(f *facts) bool { return f.salt && f.launcher.Path != "" }

// install describes the examined program and its Python.
type install struct {
	// method is salt.Package, salt.Onedir, salt.Venv or "pip". Salt's own deb and
	// rpm packages hold a onedir, and count as one here.
	method string
	// version is zero when the program is not Salt, or its version is unknown.
	version salt.Version
	// python is zero when the interpreter does not start.
	python python.Info
}

// install waits for the probe of the program, which runs once.
func (f *facts) install(context.Context) install { return install{} }

// describe asks any interpreter about itself, once for each path.
func (f *facts) describe(context.Context, string) (python.Info, error) { return python.Info{}, nil }

func gather(ctx context.Context, opts Options) (*facts, error) {
	f := &facts{opts: opts, host: opts.Host, salt: opts.Program == "" && opts.Python == ""}
	if f.host == nil {
		f.host = host.New("")
	}
	var err error
	if f.platform, err = detect.Detect(ctx, f.host.Root); err != nil {
		return nil, badInput("%w", err)
	}
	return f, nil
}

func picture(context.Context, *facts, []fault) (*Program, []Interpreter) { return nil, []Interpreter{} }
