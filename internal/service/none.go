package service

import (
	"context"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/salt"
)

// none stands for a machine with no init system, such as a container. Its
// daemons are whatever somebody has started.
type none struct{ host *host.Host }

func (none) Name() string { return "none" }

func (none) Command(op Op, name string) []string {
	switch unit := unitOf(name); {
	case op != Start:
		return nil
	case unit.Instance != "":
		return []string{salt.Program(unit.Role), "--proxyid=" + unit.Instance, "-d"}
	}
	return []string{name, "-d"}
}

func (n none) Status(ctx context.Context, name string) Status {
	p, ok := FindProcess(ctx, n.host, "linux", name)
	if !ok {
		return Status{}
	}
	return Status{Exists: true, Running: true, PID: p.PID, Since: p.Since, Program: p.Program, Args: p.Args, User: p.User, Env: p.Env}
}

func (n none) LastLines(ctx context.Context, name string, count int) []string {
	return LogLines(n.host, n.Status(ctx, name), "linux", name, count)
}

func (none) Unit(_, _ string) (string, []byte) { return "", nil }
