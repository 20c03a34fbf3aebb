// Command lab opens a shell, or runs a command, in a throw-away machine that
// has saltup on its PATH and a mirror with a stand-in Salt on its loopback.
// With SALTUP_REAL_SALT set, the mirror serves the real Salt in that folder.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/saltup/saltup/internal/lab"
)

const welcome = `This is a throw-away machine: it has no network, and is gone when you exit.
Its mirror serves %s. Try:

  saltup install --repo ` + lab.Repo + ` --master 127.0.0.1 --id web1
  rm -r /opt/saltstack/salt/lib/python3*/site-packages/tornado
  saltup doctor

`

func main() {
	opts := lab.Options{Binds: map[string]string{}}
	prepare := flag.Bool("prepare", false, "only build what the lab keeps in its cache")
	flag.BoolVar(&opts.NoInit, "no-init", false, "run no init system, as in a container")
	flag.BoolVar(&opts.NoSaltup, "no-saltup", false, "leave saltup out")
	flag.Func("flavour", "the distribution, by `name`: debian (default), arch, rhel, suse or devuan", func(name string) error {
		opts.Flavour = lab.Flavour(name)
		if !slices.Contains([]lab.Flavour{lab.Debian, lab.Arch, lab.RHEL, lab.SUSE, lab.Devuan}, opts.Flavour) {
			return errors.New("choose debian, arch, rhel, suse or devuan")
		}
		return nil
	})
	flag.Func("bind", "show a host directory, read-only, as `DIR[:INSIDE]`; the default is /mnt (repeatable)", func(value string) error {
		outside, inside, found := strings.Cut(value, ":")
		if !found {
			inside = "/mnt"
		}
		opts.Binds[inside] = outside
		_, err := os.ReadDir(outside)
		return err
	})
	flag.Func("onedir", "also serve this `archive`, named salt-VERSION-onedir-linux-ARCH.tar.xz (repeatable)", func(path string) error {
		opts.Onedirs = append(opts.Onedirs, path)
		return nil
	})
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "Usage: lab [FLAG]... [-- COMMAND...]")
		flag.PrintDefaults()
	}
	flag.Parse()

	err := run(opts, *prepare, flag.Args())
	if exit, ok := err.(commandFailed); ok { //nolint:errorlint // Never wrapped.
		os.Exit(int(exit))
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		os.Exit(1)
	}
}

// commandFailed is the exit status of the user's command, which has said why itself.
type commandFailed int

func (c commandFailed) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

func run(opts lab.Options, onlyPrepare bool, args []string) error {
	if err := lab.Available(); err != nil {
		return err
	}
	if !lab.Cached() {
		fmt.Fprintln(os.Stderr, "Building the lab's Debian root. This takes a few minutes, once.")
	}
	if onlyPrepare {
		return lab.Prepare()
	}
	var err error
	if opts.Salt, err = lab.ChosenSalt(); err != nil {
		return err
	}
	root, err := lab.Boot(opts)
	if err != nil {
		return err
	}
	err = attach(root, opts.Salt, args)
	if closeErr := root.Close(); closeErr != nil {
		return closeErr
	}
	return err
}

func attach(root *lab.Root, served lab.Salt, args []string) error {
	if len(args) == 0 {
		fmt.Fprintf(os.Stderr, welcome, served)
		// The host's terminal has no name in the root; script makes one that has.
		args = []string{"script", "--quiet", "--return", "--command", "bash --login", "/dev/null"}
	}
	cmd := root.Command(args...)
	cmd.Env = append(cmd.Env, "TERM="+os.Getenv("TERM"), "SHELL=/bin/bash", "LAB_REPO="+lab.Repo, "LAB_INDEX="+lab.Index)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr

	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Process.Signal(<-signals) }()

	var exit *exec.ExitError
	if err := cmd.Wait(); !errors.As(err, &exit) {
		return err
	}
	return commandFailed(max(exit.ExitCode(), 1))
}
