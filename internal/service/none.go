package service

import (
	"context"

	"github.com/saltup/saltup/internal/host"
)

// none stands for a machine with no init system, such as a container. Its
// daemons are whatever somebody has started.
type none struct{ host *host.Host }

func (none) Name() string { return "none" }

func (none) Command(op Op, name string) []string {
	if op == Start {
		return []string{name, "-d"}
	}
	return nil
}

func (n none) Status(_ context.Context, name string) Status {
	p, ok := FindProcess(n.host, name)
	if !ok {
		return Status{}
	}
	return Status{Exists: true, Running: true, PID: p.PID, Since: p.Since, Program: p.Program, Args: p.Args, User: p.User, Env: p.Env}
}

func (n none) LastLines(ctx context.Context, name string, count int) []string {
	return LogLines(n.host, n.Status(ctx, name), "linux", name, count)
}

func (none) Unit(_, _ string) (string, []byte) { return "", nil }
