package lab

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// A Root is a running throw-away machine. It guards the host against
// accidents, not against hostile code.
type Root struct {
	// Mirror serves this root's loopback.
	Mirror *Server

	keeper   *exec.Cmd // holds the namespaces
	pid      int       // the root's PID 1, as the host numbers it
	cgroup   string
	cleanups []func() error
}

// Boot starts a root, for the caller to close. Tests use Start.
func Boot(opts Options) (*Root, error) {
	c, err := prepared()
	if err != nil {
		return nil, err
	}
	r, err := boot(c, opts)
	if err != nil {
		return nil, err
	}
	if err := r.furnish(c, opts); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func boot(c cache, opts Options) (*Root, error) {
	cgroup, err := newCgroup()
	if err != nil {
		return nil, err
	}
	r := &Root{cgroup: cgroup}
	r.cleanups = append(r.cleanups, func() error { return removeCgroup(cgroup) })
	if err := r.launch(c, opts); err != nil {
		return nil, errors.Join(fmt.Errorf("boot a lab root: %w", err), r.Close())
	}
	return r, nil
}

func (r *Root) launch(c cache, opts Options) error {
	args := []string{"unshare", "--mount", "--pid", "--uts", "--ipc", "--cgroup", "--fork", "--kill-child"}
	if opts.Beside == nil {
		args = append(args, "--net")
	} else {
		args = append([]string{"nsenter", "--net", "--target", strconv.Itoa(opts.Beside.pid)}, args...)
	}
	init := "systemd"
	if opts.NoInit {
		init = "none"
	} else if opts.Flavour == Devuan {
		init = "openrc"
	}
	args = append(args, "sh", filepath.Join(c.files, "scripts/boot.sh"), c.base, c.files, string(cmp.Or(opts.Flavour, Debian)), init)
	for inside, outside := range opts.Binds {
		outside, err := filepath.Abs(outside)
		if err != nil {
			return err
		}
		args = append(args, outside, filepath.Join("/", inside))
	}

	var stderr bytes.Buffer
	r.keeper = exec.Command("sh", append([]string{"-c", `echo $$ >"$0/cgroup.procs" && exec "$@"`, r.cgroup}, args...)...)
	r.keeper.Env, r.keeper.Stderr, r.keeper.SysProcAttr = environment(), &stderr, tiedToParent()
	stdout, err := r.keeper.StdoutPipe()
	if err != nil {
		return err
	}
	if err := r.keeper.Start(); err != nil {
		return err
	}
	// Until the script says so, a command that entered would see the host's files.
	if line, _ := bufio.NewReader(stdout).ReadString('\n'); line != "ready\n" {
		_ = r.keeper.Process.Kill()
		return fmt.Errorf("%w: %s%s", cmp.Or(r.keeper.Wait(), errors.New("no answer")), line, &stderr)
	}
	r.cleanups = append(r.cleanups, r.halt)

	children, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", r.keeper.Process.Pid))
	if err != nil {
		return err
	}
	if r.pid, err = strconv.Atoi(strings.TrimSpace(string(children))); err != nil || opts.NoInit {
		return err
	}
	if init == "openrc" {
		return r.awaitOpenRC()
	}
	return r.awaitSystemd()
}

func (r *Root) awaitOpenRC() error {
	if !poll(func() bool { return r.Exists("/run/openrc/booted") }) {
		return errors.New("OpenRC did not start")
	}
	return nil
}

func (r *Root) awaitSystemd() error {
	if !poll(func() bool { return r.Exists("/run/systemd/private") }) {
		return errors.New("systemd did not start")
	}
	// A unit that cannot work in a container makes the state "degraded", which will do.
	out, _ := r.Command("systemctl", "is-system-running", "--wait").CombinedOutput()
	if state := strings.TrimSpace(string(out)); state != "running" && state != "degraded" {
		return fmt.Errorf("systemd did not finish starting: %s", state)
	}
	return nil
}

// furnish gives the root its mirror and the program under test.
func (r *Root) furnish(c cache, opts Options) (err error) {
	if opts.Beside != nil {
		r.Mirror = opts.Beside.Mirror
	} else {
		if r.Mirror, err = serve(r, c.files, opts); err != nil {
			return fmt.Errorf("start the mirror: %w", err)
		}
		r.cleanups = append(r.cleanups, r.Mirror.server.Close)
	}
	if opts.NoSaltup {
		return nil
	}
	program, err := saltupBinary()
	if err != nil {
		return err
	}
	// A process that another test forked while we held the file open would make it "busy".
	install := r.Command("install", "/dev/stdin", "/usr/local/bin/saltup")
	install.Stdin = bytes.NewReader(program)
	return runOnHost(install)
}

// halt kills PID 1, and with it every process in the root.
func (r *Root) halt() error {
	err := syscall.Kill(cmp.Or(r.pid, r.keeper.Process.Pid), syscall.SIGKILL)
	_ = r.keeper.Wait() // It only repeats the signal.
	return err
}

// Close ends the root and discards all that was written in it.
func (r *Root) Close() error {
	var err error
	for i := len(r.cleanups) - 1; i >= 0; i-- {
		err = errors.Join(err, r.cleanups[i]())
	}
	r.cleanups = nil
	return err
}

// poll waits up to a minute, and reports whether done came true.
func poll(done func() bool) bool {
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
