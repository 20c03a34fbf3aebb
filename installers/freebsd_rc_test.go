package installers

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
)

// This file is the part of the stand-in for FreeBSD that answers as service, sysrc and ps do. It follows what FreeBSD's own
// rc.subr and sysrc did with the port's scripts.

type rcDaemon struct {
	pid             int
	python, pidfile string
	started         time.Time
	// titled is true when setproctitle has replaced its command line.
	titled bool
}

// rcSetting returns the value of a service's variable, and the file in which it is set last, or else rc.conf.
func (m *freeBSD) rcSetting(files []string, variable string) (value, file string) {
	file = files[0]
	for _, candidate := range files {
		for _, set := range regexp.MustCompile(`(?m)^`+variable+`="(.*)"$`).FindAllStringSubmatch(m.ReadText(candidate), -1) {
			value, file = set[1], candidate
		}
	}
	return value, file
}

func rcFiles(service string) []string {
	return []string{"/etc/rc.conf", "/etc/rc.conf.d/" + service, "/usr/local/etc/rc.conf.d/" + service}
}

// sysrc knows rc.conf.d only when it is given a service's name.
func (m *freeBSD) sysrc(args []string) {
	files := rcFiles("")[:1]
	if args[0] == "-s" {
		files = rcFiles(args[1])
	}
	variable, value, isSet := strings.Cut(args[len(args)-1], "=")
	_, file := m.rcSetting(files, variable)
	content := regexp.MustCompile(`(?m)^`+variable+`=.*\n`).ReplaceAllString(m.ReadText(file), "")
	if isSet {
		content += variable + `="` + value + "\"\n"
	}
	m.write(file, content)
}

// seenByScript reports whether the port's script finds its daemon: by the pidfile that rc.conf names, and then by a
// command line that starts with the script's own Python.
func (m *freeBSD) seenByScript(name string) bool {
	daemon := m.daemons[name]
	pidfile, _ := m.rcSetting(rcFiles(name), name+"_pidfile")
	return daemon.python == m.python() && !daemon.titled && m.hasWrittenPIDFile(daemon) &&
		daemon.pidfile == cmp.Or(pidfile, "/var/run/"+strings.ReplaceAll(name, "_", "-")+".pid")
}

// hasWrittenPIDFile writes a daemon's pidfile once it is due. Salt does that a moment after it has detached.
func (m *freeBSD) hasWrittenPIDFile(daemon rcDaemon) bool {
	if daemon.pid == 0 || time.Since(daemon.started) <= time.Second {
		return false
	}
	m.write(daemon.pidfile, strconv.Itoa(daemon.pid))
	return true
}

func (m *freeBSD) service(name, verb string) host.Result {
	if !m.Exists("/usr/local/etc/rc.d/" + name) {
		return host.Result{Code: 1, Stdout: name + " does not exist in /etc/rc.d or the local startup\n"}
	}
	m.hasWrittenPIDFile(m.daemons[name])
	enabled, _ := m.rcSetting(rcFiles(name), name+"_enable")
	seen := m.seenByScript(name)
	switch {
	case verb == "enabled" && enabled == "YES", verb == "faststop" && !seen:
		return host.Result{}
	case verb == "onestatus" && seen:
		return host.Result{Stdout: fmt.Sprintf("%s is running as pid %d.\n", name, m.daemons[name].pid)}
	case verb == "enabled", verb == "onestatus", verb == "onestop" && !seen, verb == "onestart" && seen:
		return host.Result{Code: 1}
	}
	m.changes = append(m.changes, "service "+name+" "+verb)
	switch verb {
	case "enable", "disable":
		if !m.rcReadOnly {
			m.sysrc([]string{"-s", name, name + "_enable=" + map[string]string{"enable": "YES", "disable": "NO"}[verb]})
		}
	case "onestop", "faststop":
		m.kill(m.daemons[name].pid)
	case "onestart", "onerestart":
		if seen {
			m.kill(m.daemons[name].pid)
		}
		m.startDaemon(name)
	default:
		m.t.Errorf("`service %s %s` exits 0 and does nothing when the service is not enabled", name, verb)
	}
	return host.Result{}
}

func (m *freeBSD) startDaemon(name string) {
	if other := m.daemons[name]; other.pid != 0 {
		m.t.Errorf("a second %s is started beside process %d", name, other.pid)
	}
	if m.crashes {
		m.write("/var/log/salt/minion", m.ReadText("/var/log/salt/minion")+
			time.Now().Format(time.DateTime)+",000 [salt.minion :1][CRITICAL][77] the event bus went away\n")
		return
	}
	m.lastPID++
	config := saltconf.Read(m.Host, salt.ConfigDir("freebsd"), strings.TrimPrefix(name, "salt_"))
	m.daemons[name] = rcDaemon{m.lastPID + 1, m.python(), config.PIDFile(), time.Now(), m.setproctitle}
}

func (m *freeBSD) kill(pid int) {
	for name, daemon := range m.daemons {
		if daemon.pid == pid {
			delete(m.daemons, name)
			os.Remove(m.Path(daemon.pidfile))
		}
	}
}

// ps shows each daemon as a minion whose master is down, unless the daemons hang.
func (m *freeBSD) ps(args []string) (result host.Result) {
	threads := slices.Contains(args, "tdname=")
	if !threads {
		result.Stdout = "1 0 0 0 9000 ILs /sbin/init\n"
	}
	for name, daemon := range m.daemons {
		title := daemon.python + " /usr/local/bin/" + strings.ReplaceAll(name, "_", "-") + " -c /usr/local/etc/salt -d"
		if daemon.titled {
			title = fmt.Sprintf("%s: MultiMinionProcessManager MinionProcessManager (%[1]s)", path.Base(daemon.python))
		}
		if !threads {
			result.Stdout += fmt.Sprintln(daemon.pid, 1, 0, 0, int(time.Since(daemon.started).Seconds()), "I", title)
		} else if !m.hangs {
			result.Stdout += fmt.Sprintln(daemon.pid, "ZMQbg/IO/0")
		}
	}
	return result
}
