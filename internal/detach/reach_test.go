package detach

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/saltup/saltup/internal/host"
)

func image(t *testing.T, files map[string]string) *host.Host {
	t.Helper()
	h := host.New(t.TempDir())
	for path, content := range files {
		if err := os.MkdirAll(h.Path(filepath.Dir(path)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(h.Path(path), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return h
}

func TestLeavingTheCgroupOfEachInitSystem(t *testing.T) {
	for cgroups, want := range map[string][]string{
		"0::/system.slice/salt-minion.service\n":                                        {""},
		"0::/system.slice/system-salt\\x2dproxy.slice/salt-proxy@r1.service\n":          {""},
		"0::/openrc.salt-minion\n":                                                      {""},
		"4:memory:/\n2:cpu,cpuacct:/openrc_salt-minion\n1:name=openrc:/salt-minion\n":   {"cpu,cpuacct", "openrc"},
		"1:name=systemd:/system.slice/salt-master.service\n":                            {"systemd"},
		"0::/user.slice/user-0.slice/session-3.scope\n":                                 nil,
		"0::/system.slice/saltup-77.scope\n":                                            nil,
		"0::/lxc.payload.salt-minion/system.slice/ssh.service\n3:pids:/lxc/salt-minion": nil,
	} {
		h := image(t, map[string]string{"/proc/self/cgroup": cgroups})
		if err := LeaveDaemonsCgroup(h); err != nil || UnderSalt(t.Context(), h) != (want != nil) {
			t.Errorf("%q: under Salt %t, %v", cgroups, want == nil, err)
		}
		for i, hierarchy := range want {
			want[i] = filepath.Join("/sys/fs/cgroup", hierarchy, "saltup/cgroup.procs")
		}
		got := slices.Concat(h.Glob("/sys/fs/cgroup/saltup/*"), h.Glob("/sys/fs/cgroup/*/saltup/*"))
		if !slices.Equal(got, want) || (got != nil && h.ReadText(got[0]) != fmt.Sprint(os.Getpid())) {
			t.Errorf("%q: the process went into %q, want %q", cgroups, got, want)
		}
	}
}

func TestTheJobIsTheNearestAncestorOfSalts(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the image has Linux's /proc")
	}
	const onedir = "/opt/saltstack/salt/bin/python3.10 /usr/bin/salt-minion"
	for title, isJob := range map[string]bool{
		onedir + " MultiMinionProcessManager MinionProcessManager Minion._thread_return": true,
		"/usr/bin/python3\x00/usr/bin/salt-proxy\x00--proxyid=r1\x00":                    true,
		"python3.11: MultiMinionProcessManager MinionProcessManager (python3.11)":        true,
		"/usr/bin/python3\x00/usr/bin/salt-call\x00cmd.run\x00":                          false,
		"sh\x00-c\x00saltup install --yes; systemctl status salt-minion\x00":             false,
		"sshd: root@pts/0": false,
	} {
		process := func(pid, parent int) (string, string) {
			return fmt.Sprintf("/proc/%d/stat", pid), fmt.Sprintf("%d (a b) S %d 0", pid, parent)
		}
		files := map[string]string{"/proc/3/cmdline": "/bin/sh\x00-c\x00saltup\x00", "/proc/2/cmdline": title}
		for pid, parent := range map[int]int{os.Getpid(): 3, 3: 2, 2: 1, 1: 0} {
			path, stat := process(pid, parent)
			files[path] = stat
		}
		if job, found := saltAncestor(t.Context(), image(t, files)); found != isJob || (found && job != 2) {
			t.Errorf("under %q: job %d, %t", title, job, found)
		}
	}
}

func TestABareCgroupCountsOnlyUnderOpenRC(t *testing.T) {
	files := map[string]string{"/proc/self/cgroup": "0::/salt-minion\n"}
	inContainer := UnderSalt(t.Context(), image(t, files))
	files["/run/openrc/softlevel"] = "default"
	if underOpenRC := UnderSalt(t.Context(), image(t, files)); inContainer || !underOpenRC {
		t.Errorf("under Salt: %t in a container of that name, and %t under OpenRC", inContainer, underOpenRC)
	}
}
