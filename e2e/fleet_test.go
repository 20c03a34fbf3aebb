package e2e

import (
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/saltup/saltup/internal/fleet"
	"github.com/saltup/saltup/internal/lab"
	"github.com/saltup/saltup/internal/schematest"
)

// A controller has real Ansible. Its hosts share its loopback, each with sshd on a port of its own.
type controller struct {
	*lab.Root
	inventory []string
}

// add lists a host, with nothing on its port yet.
func (c *controller) add(t *testing.T, name, user string) (port int) {
	port = 2200 + len(c.inventory)
	c.inventory = append(c.inventory, fmt.Sprintf("%s ansible_host=127.0.0.1 ansible_port=%d ansible_user=%s", name, port, user))
	c.Write(t, "/root/hosts", strings.Join(c.inventory, "\n"))
	return port
}

func (c *controller) boot(t *testing.T, name, user string, flavour lab.Flavour) *lab.Root {
	r := lab.Start(t, lab.Options{Flavour: flavour, NoSaltup: true, Beside: c.Root})
	r.Write(t, "/etc/ssh/controller.pub", c.Read(t, "/root/.ssh/id_ed25519.pub"))
	r.Write(t, "/etc/ssh/sshd_config.d/lab.conf",
		fmt.Sprintf("ListenAddress 127.0.0.1:%d\nAuthorizedKeysFile /etc/ssh/controller.pub\n", c.add(t, name, user)))
	r.Write(t, "/etc/sudoers.d/user", "user ALL=(ALL) NOPASSWD: ALL\n")
	r.Must(t, "systemctl", "start", "ssh")
	return r
}

func (c *controller) play(t *testing.T, args ...string) lab.Result {
	return c.Run(t, append([]string{
		"env", "--chdir=/root", "ANSIBLE_HOST_KEY_CHECKING=false", "ANSIBLE_PIPELINING=true",
		"ansible-playbook", "-i", "hosts", "/scripts/fleet.yml", "-e", "saltup_release=" + releaseURL,
	}, args...)...)
}

// summary checks each report against its schema, and summarizes them.
func (c *controller) summary(t *testing.T, schema string) (summary fleet.Summary) {
	t.Helper()
	schematest.Validate(t, "unreachable", c.Read(t, "/root/reports/down.json"))
	for _, name := range []string{"healthy", "broken", "nopython"} {
		schematest.Validate(t, schema, c.Read(t, "/root/reports/"+name+".json"))
	}
	result := c.Run(t, "saltup", "summarize", "/root/reports", "--json").Want(t, 1)
	schematest.Validate(t, "summary", result.Stdout)
	result.JSON(t, &summary)
	if len(summary.Unreachable) != 1 || !strings.Contains(summary.Unreachable[0].Error, "refused") || len(summary.Damaged) > 0 {
		t.Errorf("want only down out of reach: %s", result)
	}
	return summary
}

// wantChanged compares the hosts that Ansible's recap counts as changed.
func wantChanged(t *testing.T, result lab.Result, want ...string) {
	t.Helper()
	var got []string
	for line := range strings.Lines(result.Stdout) {
		if strings.Contains(line, " changed=") && !strings.Contains(line, " changed=0 ") {
			got = append(got, strings.Fields(line)[0])
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("changed: %v, want %v, in %s", got, want, result)
	}
}

func TestFleet(t *testing.T) {
	t.Parallel()
	c := &controller{Root: lab.Start(t, lab.Options{NoInit: true, Binds: map[string]string{"/scripts": "../scripts"}})}
	serveRelease(t, c.Root)
	c.Sh(t, `mkdir -p /root/.ssh && ssh-keygen -q -t ed25519 -N '' -f /root/.ssh/id_ed25519`)
	c.add(t, "down", "root")
	healthy := c.boot(t, "healthy", "user", lab.Debian)
	broken := c.boot(t, "broken", "root", lab.Arch)
	// Its root logs in to csh, as on FreeBSD before 14.
	c.boot(t, "nopython", "root", lab.Debian).Sh(t, "rm /usr/bin/python3* && usermod --shell /bin/tcsh root")
	up := []string{"broken", "healthy", "nopython"}

	variables, _ := json.Marshal(map[string]any{"saltup_command": "install", "saltup_args": []string{
		"--repo", lab.Repo, "--method", "onedir", "--master", "127.0.0.1", "--id", "it's $HOME", "--settle", "0",
	}, "saltup_grains": map[string]any{"release": "1.10", "note": "it's #1", "racks": []int{4, 5}}})
	install := []string{"-e", string(variables)}

	before := healthy.Snapshot(t, "/usr/local", "/opt", "/etc")
	wantChanged(t, c.play(t, append(install, "--check", "--limit", "healthy")...).Want(t, 0), "healthy")
	if diff := cmp.Diff(before, healthy.Snapshot(t, "/usr/local", "/opt", "/etc")); diff != "" {
		t.Fatalf("check mode changed the host:\n%s", diff)
	}
	c.Run(t, "saltup", "summarize", "/root/reports").Want(t, 0, "Would change: 1 host")

	wantChanged(t, c.play(t, install...).Want(t, 2), up...)
	if got := c.summary(t, "change"); !slices.Equal(got.Changed, up) {
		t.Fatalf("install: %+v", got)
	}
	healthy.Run(t, "grep", "-rh", "^id:", "/etc/salt").Want(t, 0, "s $HOME")
	healthy.Run(t, "saltup", "status").Want(t, 0, `release="1.10"`, `note="it's #1"`, "racks=[4, 5]")
	pid := healthy.PID(t, "salt-minion")

	wantChanged(t, c.play(t, append(install, "--limit", "!down")...).Want(t, 0))
	if got := c.summary(t, "change"); len(got.Changed) > 0 || pid == 0 || healthy.PID(t, "salt-minion") != pid {
		t.Fatalf("second install: %+v, minion's first PID %d", got, pid)
	}

	c.play(t, "-e", `{"saltup_batch": 1, "saltup_stop_after": 1}`, "--limit", "down,healthy").Want(t, 2)
	c.Run(t, "saltup", "summarize", "/root/reports").Want(t, 1, "error on 1 host: The playbook stopped")

	// The first batch holds only the host that is down, which must not end the run.
	broken.Sh(t, "rm -r "+onedirSite+"/tornado")
	wantChanged(t, c.play(t, "-e", `{"saltup_batch": [1, 3], "saltup_args": "--ignore master-connection,unsupported-version"}`).Want(t, 2))
	got := c.summary(t, "doctor")
	if len(got.Causes) == 0 || got.Causes[0].Subject != "tornado" || !slices.Equal(got.Healthy, up[1:]) {
		t.Fatalf("doctor: %+v", got)
	}
	if diff := cmp.Diff(fleet.Group{Hosts: up[:1], Platforms: []string{"arch on " + runtime.GOARCH}}, got.Causes[0].Group); diff != "" {
		t.Error(diff)
	}
}
