package doctor

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/remedy"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

// bringBack is for a part of the standard library that is gone.
func (q *inquiry) bringBack(ctx context.Context, removal remedy.Removal, user string) cure {
	c := cure{advice: remedy.Restore(q.target, removal, user).Advice}
	switch lib := remedy.ByProject(removal.Backport); {
	case removal.Backport == "" && user == "Salt" && q.target.Owner != remedy.Onedir:
		c.commands = []string{installOnedir}
	case removal.Backport == "":
	case q.target.Owner == remedy.Distribution:
		install, _ := q.fromRepository(ctx, lib.Package(q.target))
		c.commands, c.repair = install.commands, install.repair
	case q.target.Owner != "":
		c = q.pip(c.advice, "install", removal.Backport)
	}
	return c
}

// resolve is for a library of the wrong version.
func (e *exam) resolve(c salt.Conflict) cure {
	version := e.version
	if c.Source == "" {
		version = salt.Version{}
	}
	r := remedy.Resolve(e.target, c, version)
	if len(r.Commands) == 0 {
		return advised(r)
	}
	return e.pip(r.Advice, "install", c.Requirement())
}

// pip runs the pip of the examined Python, after giving it one if it has none.
func (e *exam) pip(advice string, args ...string) cure {
	command := e.target.Pip(args...)
	c := cure{advice: advice, commands: []string{text.Command(command...)}}
	switch {
	case e.target.Owner == "" || strings.HasPrefix(args[len(args)-1], "-"):
		c.commands = nil
	case e.target.Owner == remedy.Onedir && !e.host.Exists(command[0]):
	case e.target.Owner == remedy.Onedir || e.site.Has("pip"):
		c.repair.steps = []plan.Step{e.pythonStep("Install "+args[len(args)-1]+" with "+filepath.Base(command[len(e.target.Pip())-1]), command)}
	default:
		install := e.ensurePip()
		c.commands = append(install.commands, c.commands...)
		if install.repair.possible() {
			c.repair.steps = append(install.repair.steps, e.pythonStep("Install "+args[len(args)-1]+" with pip", command))
		}
	}
	return c
}

func (e *exam) ensurePip() cure {
	r := remedy.InstallPip(e.target)
	c := advised(r)
	if e.site.Has("ensurepip") {
		c.repair.steps = []plan.Step{e.pythonStep("Install pip into "+e.site.Prefix, r.Commands[0])}
	} else if support := remedy.VenvSupport(e.target); e.target.Family == "debian" {
		c.commands = append(support.Lines(), c.commands...)
	}
	return c
}

// pythonStep runs a command that changes the examined Python. In a venv it runs
// as the venv's owner, who must still be able to change it afterwards.
func (e *exam) pythonStep(title string, command []string) plan.Step {
	return plan.Step{Title: title, Commands: [][]string{command}, Irreversible: true, Apply: func(ctx context.Context, tx *plan.Tx) error {
		c := host.Cmd{Args: command, Dir: "/", Env: []string{"PIP_DISABLE_PIP_VERSION_CHECK=1", "PIP_NO_INPUT=1"}, Finish: true}
		if info, err := e.host.Stat(e.target.Root); err == nil && e.target.Owner == remedy.Venv {
			if stat, ok := info.Sys().(*syscall.Stat_t); ok && int(stat.Uid) != os.Geteuid() {
				c.User, c.Env = strconv.Itoa(int(stat.Uid)), append(c.Env, "PIP_NO_CACHE_DIR=1")
			}
		}
		_, err := tx.Run(ctx, c)
		return err
	}}
}
