package service

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/saltup/saltup/internal/host"
)

const (
	minionScript = "/usr/local/etc/rc.d/salt_minion"
	portScript   = "command=\"/usr/local/bin/salt-minion\"\npidfile=${salt_minion_pidfile}\n"
	plainTitle   = "/usr/local/bin/python3.11 /usr/local/bin/salt-minion -c /usr/local/etc/salt -d"
	// changedTitle is the one in Salt's pull request 67779.
	changedTitle = "python3.11:  MultiMinionProcessManager MinionProcessManager (python3.11)"
	// The columns are the id, the parent, the jail, the user, the age and the state.
	initProcess = "  1   0 0 0 9000 ILs /sbin/init\n"
)

// rcMachine has the port's script, whose onestatus gives this answer, and these processes.
func rcMachine(t *testing.T, files map[string]string, onestatus host.Result, processes string) *host.Host {
	all := map[string]string{minionScript: portScript}
	maps.Copy(all, files)
	return machine(t, all, map[string]host.Result{
		"service salt_minion enabled": {Code: 1}, "service salt_minion onestatus": onestatus, "ps -axww -o": {Stdout: processes},
	})
}

func TestRCDStatus(t *testing.T) {
	stopped := host.Result{Code: 1, Stdout: "salt_minion is not running.\n"}
	usual, minuteAgo := map[string]string{"/var/run/salt-minion.pid": "812\n"}, time.Now().Add(-time.Minute)
	for name, c := range map[string]struct {
		files     map[string]string
		onestatus host.Result
		processes string
		want      Status
	}{
		"not enabled, where plain status would exit 0 whatever it does": {
			usual, host.Result{Stdout: "salt_minion is running as pid 812.\n"}, "812 1 0 0 60 I " + plainTitle,
			Status{Running: true, PID: 812, Since: minuteAgo},
		},
		"a script without a pidfile names a worker first": {
			nil, host.Result{Stdout: "salt_minion is running as pid 40 812.\n"}, "40 812 0 0 5 I x\n812 1 0 0 60 I x\n",
			Status{Running: true, PID: 812, Since: minuteAgo},
		},
		"stopped":              {nil, stopped, initProcess, Status{}},
		"killed":               {usual, stopped, initProcess, Status{Failed: true}},
		"its number is reused": {usual, stopped, initProcess + "812 1 0 0 60 I python3.11: celery worker\n", Status{Failed: true}},
		"it has changed its title": {
			usual, stopped, "812 1 0 0 60 I " + changedTitle, Status{Running: true, Unseen: true, PID: 812, Since: minuteAgo},
		},
		"killed, with a pidfile of rc.conf.d's": {
			map[string]string{"/etc/rc.conf.d/salt_minion/pid": "salt_minion_pidfile=/run/m.pid # ours\n", "/run/m.pid": "812"},
			stopped, initProcess, Status{Failed: true},
		},
		"settings": {
			map[string]string{
				"/etc/rc.conf": "salt_minion_user=root\nsalt_minion_env=\"A=1 B=2\"\n", "/etc/rc.conf.local": "salt_minion_user=salt\r\n",
			},
			stopped, initProcess, Status{User: "salt", Env: []string{"A=1", "B=2"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.want.Exists, c.want.Program, c.want.UnitPath = true, "/usr/local/bin/salt-minion", minionScript
			wantEqual(t, c.want, For(rcMachine(t, c.files, c.onestatus, c.processes), "rc.d").Status(t.Context(), "salt-minion"))
		})
	}
	hidden := For(rcMachine(t, usual, stopped, "900 899 0 1001 5 R+ ps\n"), "rc.d").Status(t.Context(), "salt-minion")
	if hidden.Failed || !errors.Is(hidden.Err, errOthersHidden) {
		t.Errorf("a daemon that this user may not see is %+v", hidden)
	}
}

func TestPIDFileCommand(t *testing.T) {
	const config, moved = "/usr/local/etc/salt/minion", "pidfile: /run/m.pid\n"
	_, ours := For(nil, "rc.d").Unit("minion", "/opt/saltstack/venv/bin/salt-minion")
	for _, c := range []struct {
		files     map[string]string
		set, undo string
	}{
		{nil, "", ""},
		{map[string]string{config: moved}, "salt_minion_pidfile=/run/m.pid", "-x salt_minion_pidfile"},
		{map[string]string{config: moved, "/etc/rc.conf": "salt_minion_pidfile='/run/m.pid'\n"}, "", ""},
		{map[string]string{config: moved, "/etc/rc.conf": "salt_minion_pidfile=\"$dir/m.pid\"\n"}, "", ""},
		{map[string]string{config: moved, minionScript: "command=/x\n"}, "", ""},
		{map[string]string{config: "pidfile: /run/a b\n"}, "", ""},
		{map[string]string{"/etc/rc.conf": "salt_minion_pidfile=/p\n"},
			"salt_minion_pidfile=/var/run/salt-minion.pid", "salt_minion_pidfile=/p"},
		{map[string]string{"/etc/rc.conf": "salt_minion_pidfile=/p\nsalt_minion_flags='--pid-file /p'\n"}, "", ""},
		{map[string]string{"/etc/rc.conf": "salt_minion_pidfile=/p\n", minionScript: string(ours)}, "", ""},
	} {
		set, undo := PIDFileCommand(For(rcMachine(t, c.files, host.Result{}, ""), "rc.d"), "salt-minion")
		short := func(args []string) string {
			return strings.TrimPrefix(strings.Join(args, " "), "sysrc -s salt_minion ")
		}
		if short(set) != c.set || short(undo) != c.undo {
			t.Errorf("with %q: %q, undone by %q", c.files, set, undo)
		}
	}
}

func TestTraceOfEnablingFollowsTheLastFile(t *testing.T) {
	const own = "/usr/local/etc/rc.conf.d/salt_minion"
	for value, want := range map[string]string{`"NO"`: "", "on # for now": own} {
		h := machine(t, map[string]string{"/etc/rc.conf": "salt_minion_enable=YES\n", own: "salt_minion_enable=" + value}, nil)
		wantEqual(t, Trace{Path: want}, TraceOfEnabling(h, For(h, "rc.d"), "salt-minion"))
	}
}

// The script is run with an rc.subr that only prints what it is given, and with a ps that shows one title.
func TestOurScriptTellsRCSubrWhatToLookFor(t *testing.T) {
	const program = "/opt/saltstack/venv/bin/salt-minion"
	_, script := For(nil, "rc.d").Unit("minion", program)
	for title, procname := range map[string]string{
		"/opt/saltstack/venv/bin/python " + program + " -c /usr/local/etc/salt -d": "/opt/saltstack/venv/bin/python",
		changedTitle: "python3.11", "/usr/sbin/sshd": "", "/usr/local/bin/python3.11 /srv/other.py": "", "": "",
	} {
		h := machine(t, map[string]string{"/m.pid": "812", "/ps": "#!/bin/sh\necho \"$TITLE\"\n", "/rc.subr": `
			load_rc_config() { salt_minion_pidfile=$ROOT/m.pid; }
			run_rc_command() { echo "$procname|$command_interpreter|$pidfile|$command_args"; }`}, nil)
		inRoot := strings.NewReplacer("/etc/rc.subr", "$ROOT/rc.subr", "/bin/ps", "sh $ROOT/ps")
		run := exec.Command("sh", "-c", inRoot.Replace(string(script)))
		run.Env = append(os.Environ(), "ROOT="+h.Root, "TITLE="+title)
		out, err := run.CombinedOutput()
		if want := fmt.Sprintf("%s||%s|-c /usr/local/etc/salt -d --pid-file=%[2]s\n", procname, h.Path("/m.pid")); string(out) != want {
			t.Errorf("for %q it gives %q (%v), want %q", title, out, err, want)
		}
	}
}

func TestDaemonsAreFoundWithoutProc(t *testing.T) {
	h := rcMachine(t, map[string]string{"/var/run/salt-minion.pid": "812"}, host.Result{}, initProcess+
		"20 1 3 0 60 IJ "+plainTitle+"\n30 1 0 0 60 I less /usr/local/bin/salt-minion\n"+
		"40 1 0 0 60 I "+plainTitle+"\n41 40 0 0 5 I "+plainTitle+"\n812 1 0 0 60 I "+changedTitle+"\n")
	var got []string
	for _, p := range FindAllProcesses(t.Context(), h, "freebsd", "salt-minion") {
		got = append(got, fmt.Sprint(p.PID, p.Args))
	}
	wantEqual(t, []string{"40 [-c /usr/local/etc/salt -d]", "812 []"}, got)
	if _, found := FindProcess(t.Context(), h, "freebsd", "salt-master"); found {
		t.Error("a minion was taken for a master")
	}
}

func TestSocketsOnFreeBSD(t *testing.T) {
	const long = "2001:db8:1234:5678:9abc:def0:1234:5678"
	// Only -w keeps such an address whole. Release 15 writes ?? in an empty column.
	h := machine(t, nil, map[string]host.Result{"sockstat -46 -q -s -w": {Stdout: `root python3.11 812 17 tcp4 *:4505 *:* LISTEN
root python3.11 900 21 tcp6 ::1:50000 ` + long + `:4505 ESTABLISHED
root python3.11 901 22 tcp6 [::1]:50002 [` + long + `]:4506 ?? ESTABLISHED
?    ?          ?   ?  tcp4 10.0.0.2:50001 10.0.0.1:4505 TIME_WAIT
`}})
	var got []string
	for _, s := range Sockets(t.Context(), h, "freebsd") {
		pid, _ := s.Holder(h)
		got = append(got, fmt.Sprint(pid, " ", s.Local, " ", s.Remote.Port()))
	}
	wantEqual(t, []string{"812 0.0.0.0:4505 0", "900 [::1]:50000 4505", "901 [::1]:50002 4506"}, got)
}

func TestFilesOnFreeBSD(t *testing.T) {
	h := machine(t, nil, map[string]host.Result{
		"limits -P 812 -S -n": {Stdout: "Resource limits (current):\n  openfiles-cur          58977\n"},
		"procstat -h -f 812": {Stdout: "  812 python3.11        text v r r-------   -       - -   /usr/local/bin/python3.11\n" +
			"  812 python3.11           0 v c rw------   3       0 -   /dev/null\n" +
			"  812 python3.11          17 k - rw------   2       0 -   -\n"},
	})
	limit, open := FilesOnFreeBSD(t.Context(), h, 812)
	wantEqual(t, []int{58977, 2}, []int{limit, open})
}
