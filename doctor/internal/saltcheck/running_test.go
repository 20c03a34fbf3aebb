package saltcheck

import (
	"context"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/internal/masterping/mastertest"
)

// runningMinion describes a minion under systemd, which setup turns into a machine with its processes and sockets.
type runningMinion struct {
	config string
	log    []string
	files  map[string]string
	// old makes it an hour old, and otherwise it has just been started.
	old bool
	// loading leaves it where it loads its grains. state is that of its second process, if not S.
	loading bool
	state   string
	// connections are the ports on 127.0.0.1 to which it is connected.
	connections []int
	// master is what systemctl shows of salt-master, if there is one.
	master string
}

func startedAgo(age time.Duration) string {
	return "ExecMainStartTimestamp=" + time.Now().Add(-age).UTC().Format("Mon 2006-01-02 15:04:05 UTC") + "\n"
}

func (m runningMinion) setup(t *testing.T) *Setup {
	t.Helper()
	title, state, age := "MultiMinionProcessManager MinionProcessManager", "S", time.Second
	if m.loading {
		title = "MainProcess"
	}
	if m.state != "" {
		state = m.state
	}
	if m.old {
		age = time.Hour
	}
	files := map[string]string{
		"/etc/salt/minion": m.config,
		"/proc/9/stat":     "9 (python) S 1", "/proc/9/cmdline": "python3\x00/usr/bin/salt-minion",
		"/proc/10/stat": "10 (python) " + state + " 9", "/proc/10/cmdline": "python3 /usr/bin/salt-minion " + title,
	}
	for _, port := range m.connections {
		files["/proc/net/tcp"] += fmt.Sprintf("0: 0100007F:C000 0100007F:%04X 01 0:0 0:0 0 0 0 77\n", port)
	}
	maps.Copy(files, m.files)
	setup := fakeMachine{files: files, answers: map[string]string{
		"show salt-minion": unitRunning + "MainPID=9\n" + startedAgo(age), "journalctl salt-minion": journalOf(m.log...),
		"show salt-master": m.master,
	}}.setup(t, Request{})
	fd := setup.host.Path("/proc/10/fd")
	if err := os.MkdirAll(fd, 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("socket:[77]", filepath.Join(fd, "3")); err != nil {
		t.Fatal(err)
	}
	return setup
}

// checkRunning runs the checks of running daemons, and leaves out repeats as the report does.
func checkRunning(setup *Setup, ctx context.Context) (all []check.Issue, err error) { //nolint:revive // It has the form of a method.
	for _, run := range []func(context.Context) ([]check.Issue, error){
		setup.CheckLinkSettings, setup.CheckJobSettings, setup.CheckKeys, setup.CheckProcesses, setup.CheckLogs, setup.CheckMaster,
	} {
		issues, err := run(ctx)
		if err != nil && !check.IsSkip(err) {
			return nil, err
		}
		for _, issue := range issues {
			if !slices.ContainsFunc(all, func(known check.Issue) bool { return known.Summary == issue.Summary }) {
				all = append(all, issue)
			}
		}
	}
	return all, nil
}

func closedPort(t *testing.T) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

func masterAt(publish, request int) string {
	return fmt.Sprintf("id: web1\nmaster: 127.0.0.1\npublish_port: %d\nmaster_port: %d\n", publish, request)
}

// soundMaster returns the ports of a master that answers.
func soundMaster(t *testing.T) (publish, request int) {
	return mastertest.Listen(t, mastertest.ZeroMQ("PUB", "")), mastertest.Listen(t, mastertest.ZeroMQ("ROUTER", mastertest.Echo))
}

// logged returns a record with an exception that was raised in a file.
func logged(first, file, exception string) []string {
	return []string{first, "Traceback (most recent call last):", `  File "` + file + `", line 2, in rack`, "    call()", exception}
}

func failedSignIn(reason string) []string {
	return logged("[ERROR   ] Error while bringing up minion for multi-master. Is master at 127.0.0.1 responding? The error message was "+
		reason, "/salt/crypt.py", "salt.exceptions.SaltClientError: "+reason)
}

func TestRunningMinionsAndTheirLogs(t *testing.T) {
	publish, request := soundMaster(t)
	config, signedIn := masterAt(publish, request), []int{publish, request}
	const grain = "/var/cache/salt/minion/extmods/grains/rack.py"
	unexpected := logged("[CRITICAL] Unexpected error while connecting to 127.0.0.1", "/salt/minion.py", "LookupError: no such thing")
	unknown := logged("[ERROR   ] Something broke", "/salt/minion.py", "ZeroDivisionError: division by zero")
	timedOut := failedSignIn("Unable to sign_in to master: Attempt to authenticate with the salt master failed with timeout error")
	for name, c := range map[string]struct {
		minion runningMinion
		want   []string
	}{
		"healthy":      {minion: runningMinion{old: true, connections: signedIn}},
		"cured errors": {minion: runningMinion{old: true, connections: signedIn, log: append(timedOut, logPending)}},
		"a fatal exception": {runningMinion{log: unexpected},
			[]string{"error service: salt-minion runs, and does not work: LookupError: no such thing"}},
		"the sign-in has ended, under 3006": {runningMinion{log: []string{
			"[ERROR   ] Exception in callback functools.partial(<function wrap>)", "Traceback (most recent call last):",
			`  File "/salt/crypt.py", line 803, in _authenticate`, "    creds = yield self.sign_in(channel=channel)", "TypeError: bad",
		}}, []string{"error service: salt-minion runs, and does not work: TypeError: bad"}},
		"fatal after waiting": {runningMinion{log: append([]string{logPending}, unexpected...)}, []string{"does not work"}},
		"an unknown exception while it works": {runningMinion{old: true, connections: signedIn, log: unknown},
			[]string{"info service: salt-minion has logged an exception, and has gone on: ZeroDivisionError"}},
		"an unknown exception as it starts": {runningMinion{log: unknown},
			[]string{"warning service: salt-minion has logged an exception: ZeroDivisionError", "info master-connection"}},
		"each sign-in raises": {runningMinion{log: failedSignIn("Invalid nonce")},
			[]string{"error master-connection: salt-minion cannot sign in to the master 127.0.0.1: " +
				"salt.exceptions.SaltClientError: Invalid nonce"}},
		"the master has just come up": {runningMinion{log: timedOut}, []string{"info master-connection"}},
		"not signed in after a minute": {runningMinion{old: true, connections: []int{request}},
			[]string{"error master-connection: salt-minion is not signed in, 1h0m"}},
		"pending for an hour": {runningMinion{old: true, connections: []int{request}, log: []string{logPending}},
			[]string{"warning master-connection: The key of web1 is pending"}},
		"frozen": {runningMinion{old: true, state: "T", connections: signedIn},
			[]string{"error service: salt-minion is frozen: a signal has stopped its processes [fix]"}},
		"paused": {runningMinion{old: true, connections: signedIn, files: map[string]string{
			"/proc/9/cgroup": "0::/minion\n", "/sys/fs/cgroup/minion/cgroup.events": "populated 1\nfrozen 1\n",
		}}, []string{"its control group is paused."}},
		"still loading": {runningMinion{loading: true, files: map[string]string{grain: ""}}, []string{"info master-connection"}},
		"a grain hangs": {runningMinion{old: true, loading: true, files: map[string]string{
			grain: "subprocess.run(['ipmitool', 'fru'])", filepath.Dir(grain) + "/other.py": "",
			"/proc/11/stat": "11 (ipmitool) S 10", "/proc/11/cmdline": "ipmitool\x00fru",
		}}, []string{"most likely a function in " + grain + " does not return"}},
		"a grain raises": {runningMinion{old: true, connections: signedIn, files: map[string]string{grain: ""},
			log: logged("[CRITICAL] Failed to load grains defined in grain file rack.rack in function f, error:", grain, "KeyError: 'a'"),
		}, []string{"warning configuration: The grain function rack in " + grain + " raises KeyError: 'a'"}},
		"a grain that raised is gone": {minion: runningMinion{old: true, connections: signedIn,
			log: logged("[CRITICAL] Failed to load grains defined in grain file rack.rack in function f, error:", grain, "KeyError: 'a'"),
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c.minion.config = config
			wantIssues(t, c.minion.setup(t), checkRunning, c.want...)
		})
	}
}

// TestOldRecordsAreToldFromNewOnes has a minion that signed in half an hour ago, and ran its last job ten minutes ago.
func TestOldRecordsAreToldFromNewOnes(t *testing.T) {
	publish, request := soundMaster(t)
	crash := logged("[ERROR   ] An un-handled exception from the multiprocessing process 'ProcessPayload(jid=1)' was caught:",
		"/salt/minion.py", "MemoryError: out of memory")
	const schedule, jobs = "/etc/salt/minion.d/_schedule.conf", "/var/cache/salt/minion/proc"
	for _, c := range []struct {
		log  []string
		age  time.Duration
		want string
	}{
		{crash, time.Minute, "error service: salt-minion could not run its last job: MemoryError"},
		{crash, 20 * time.Minute, "info service: salt-minion has logged an exception, and has gone on"},
		{[]string{logPending}, 0, "The key of web1 is pending"},
		{[]string{logPending}, 5 * time.Minute, ""},
		{[]string{logPending}, 40 * time.Minute, ""},
	} {
		file := time.Now().Add(-c.age).Format("2006-01-02 15:04:05,000") + " [salt.crypt       :1346]" + strings.Join(c.log, "\n") + "\n"
		setup := runningMinion{
			config: masterAt(publish, request), old: true, connections: []int{publish}, log: c.log,
			files: map[string]string{"/var/log/salt/minion": file, schedule: "", jobs + "/2": ""},
		}.setup(t)
		for path, age := range map[string]time.Duration{schedule: 30 * time.Minute, jobs: 10 * time.Minute} {
			if err := os.Chtimes(setup.host.Path(path), time.Time{}, time.Now().Add(-age)); err != nil {
				t.Fatal(err)
			}
		}
		wantIssues(t, setup, checkRunning, slices.DeleteFunc([]string{c.want}, isEmpty)...)
	}
}

func TestSettingsThatStopJobs(t *testing.T) {
	publish, request := soundMaster(t)
	for _, c := range []struct{ config, grains, want string }{
		{config: "hash_type: SHA512"},
		{config: "hash_type: sha-256", want: `error configuration: /etc/salt/minion, line 5: hash_type is "sha-256"`},
		{config: "whitelist_modules: [cmdmod, test, config]"},
		{config: "whitelist_modules: [cmdmod]", want: "whitelist_modules leaves out config"},
		{grains: "minion_blackout: True", want: "warning configuration: /etc/salt/grains, line 1: minion_blackout is on"},
		{grains: "minion_blackout: False"},
		{config: "grains: {minion_blackout: False}", grains: "minion_blackout: True"},
		{config: "grains: {minion_blackout: True}", want: "/etc/salt/minion, line 5: minion_blackout is on"},
		// Nothing here shows the setting of a master on another machine.
		{config: "zmq_filtering: True"},
		{config: "file_client: local"},
	} {
		t.Run(c.config+c.grains, func(t *testing.T) {
			minion := runningMinion{
				config: masterAt(publish, request) + c.config, old: true, connections: []int{publish, request},
				files: map[string]string{"/etc/salt/grains": c.grains},
			}
			wantIssues(t, minion.setup(t), checkRunning, slices.DeleteFunc([]string{c.want}, isEmpty)...)
		})
	}
}

func TestDeletedSockets(t *testing.T) {
	publish, request := soundMaster(t)
	const socket = "/run/salt/minion/minion_event_0a_pull.ipc"
	for _, c := range []struct{ inode, file, want string }{
		{"77", socket, ""},
		{"77", "/run/other", "error service: The sockets of salt-minion in /run/salt/minion have been deleted while it runs [fix]"},
		// That is the socket of another minion, in a container that shares the network.
		{"78", "/run/other", ""},
	} {
		files := map[string]string{"/proc/net/unix": "0: 00000002 00000000 00010000 0001 01 " + c.inode + " " + socket + "\n", c.file: ""}
		minion := runningMinion{config: masterAt(publish, request), old: true, connections: []int{publish, request}, files: files}
		wantIssues(t, minion.setup(t), checkRunning, slices.DeleteFunc([]string{c.want}, isEmpty)...)
	}
}

func TestLinkSettings(t *testing.T) {
	for config, want := range map[string]string{
		"minion: transport: zmq":                    `/etc/salt/minion, line 1: transport is "zmq", which Salt does not know`,
		"minion: transport: detect":                 "",
		"minion: master_type: Failover":             `master_type is "Failover"`,
		"minion: encryption_algorithm: OAEP-SHA256": `encryption_algorithm is "OAEP-SHA256"`,
		"master: transport: detect":                 `transport is "detect"`,
		"master: publish_port: 4506":                "publish_port is 4506, which is also the master's other port",
		"master: publish_port: 4605":                "",
	} {
		role, line, _ := strings.Cut(config, ": ")
		s := fakeMachine{files: map[string]string{"/etc/salt/" + role: line}, answers: map[string]string{"show salt-" + role: unitRunning}}
		wantIssues(t, s.setup(t, Request{}), (*Setup).CheckLinkSettings, slices.DeleteFunc([]string{want}, isEmpty)...)
	}
}

func isEmpty(s string) bool { return s == "" }
