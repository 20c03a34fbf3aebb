package scripts_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

func shells() map[string][]string {
	return map[string][]string{"dash": nil, "bash": nil, "busybox": {"sh"}}
}

func TestSubcommandsRunAndAllElseGoesToBootstrap(t *testing.T) {
	s := newSandbox(t, "curl", "sha256sum")
	for want, args := range map[string][]string{
		"[bootstrap]":                       nil,
		"[doctor][--json]":                  {"doctor", "--json"},
		"[bootstrap][-M]":                   {"bootstrap", "-M"},
		"[bootstrap][stable][3006]":         {"stable", "3006"},
		"[bootstrap][-i][doctor]":           {"-i", "doctor"},
		`[bootstrap][-j][{"a": "$b *"}][]`:  {"-j", `{"a": "$b *"}`, ""},
		"[install][--id][web 1][--dry-run]": {"install", "--id", "web 1", "--dry-run"},
	} {
		s.wantRan(s.pipe(args...), want+" input=")
	}
}

func TestExitStatusIsSaltups(t *testing.T) {
	s := newSandbox(t, "curl", "sha256sum")
	s.env = append(s.env, "STAND_IN_STATUS=2")
	if got := s.pipe("doctor"); got.code != 2 {
		t.Errorf("got %+v, want status 2", got)
	}
}

func TestCutOffAtAnyByteRunsNothing(t *testing.T) {
	whole := script(t)
	for shell, args := range shells() {
		t.Run(shell, func(t *testing.T) {
			s := newSandbox(t)
			// With -x the shell prints "+ " before every command, built-in ones too.
			s.env = []string{"PATH=/nonexistent"}
			command := append(append([]string{need(t, shell)}, args...), "-x")
			for length := range len(whole) + 1 {
				// The slower shells get the ends of lines, and each of the last bytes.
				if shell != "dash" && length < len(whole)-40 && whole[length] != '\n' {
					continue
				}
				got := s.run(whole[:length], command...)
				if ran := strings.Contains("\n"+got.stderr, "\n+ "); ran != (length == len(whole)) {
					t.Fatalf("%d of %d bytes: %+v", length, len(whole), got)
				}
			}
		})
	}
}

func TestStandardInputInEachShell(t *testing.T) {
	path, err := filepath.Abs("install.sh")
	check(t, err)
	for shell, args := range shells() {
		t.Run(shell, func(t *testing.T) {
			s := newSandbox(t, "curl", "sha256sum", "cat")
			sh := func(more ...string) []string { return append(append([]string{need(t, shell)}, args...), more...) }
			s.wantRan(s.run(script(t)+"\nthe rest of the pipe\n", sh("-s", "doctor")...), "[doctor] input=")
			s.wantRan(s.run("a log\n", sh(path, "explain")...), "[explain] input=a log")
			s.wantRan(s.run("a log\n", sh("-c", script(t), "sh", "explain")...), "[explain] input=a log")

			if runtime.GOOS != "linux" {
				t.Skip("the case with a terminal needs util-linux's script")
			}
			s.env = append(s.env, "SHELL=/bin/sh")
			line := fmt.Sprintf("cat '%s' | %s 2>/dev/null", path, strings.Join(sh("-s", "doctor"), " "))
			s.wantRan(s.run("", need(t, "script"), "-qec", line, "/dev/null"), "[doctor] terminal")
		})
	}
}

func TestBusyBoxAlone(t *testing.T) {
	s := newSandbox(t)
	for _, name := range []string{"chmod", "gzip", "id", "mkdir", "mktemp", "mv", "rm", "sh", "sha256sum", "tar", "tr", "wget"} {
		os.Remove(filepath.Join(s.tools, name))
		check(t, os.Symlink(need(t, "busybox"), filepath.Join(s.tools, name)))
	}
	s.wantRan(s.run(script(t), s.tools+"/sh", "-s", "detect"), "[detect] input=")
}

func TestEachDownloaderAndDigestTool(t *testing.T) {
	for _, tools := range [][]string{{"curl", "sha256sum"}, {"wget", "openssl"}, nil} {
		t.Run(fmt.Sprint(tools), func(t *testing.T) {
			s := newSandbox(t, tools...)
			if tools == nil {
				// Stand-ins for FreeBSD's fetch and sha256.
				s.stub("fetch", `[ "$1 $2" = "-q -o" ] && exec `+need(t, "curl")+` -fs -o "$3" "$4"`)
				s.stub("sha256", `[ "$1" = -q ] && line=$(`+need(t, "sha256sum")+` <"$2") && echo "${line%% *}"`)
			}
			good := archive(t, "saltup", standIn)
			changed := archive(t, "saltup", standIn+"# changed")
			s.serve(archiveName, string(changed))
			s.wantRefused(s.pipe(), "checksum", fmt.Sprintf("%x", sha256.Sum256(good)), fmt.Sprintf("%x", sha256.Sum256(changed)))
			check(t, os.Remove(filepath.Join(s.release, archiveName)))
			s.wantRefused(s.pipe(), "could not download "+s.url+"/"+archiveName)
			s.serve(archiveName, string(good))
			s.wantRan(s.pipe("doctor"), "[doctor] input=")
		})
	}
}

func TestMissingToolsAreNamed(t *testing.T) {
	for tool, want := range map[string]string{"curl": "sha256sum, sha256 or openssl", "sha256sum": "curl, wget or fetch"} {
		t.Run("only "+tool, func(t *testing.T) {
			s := newSandbox(t, tool)
			s.wantRefused(s.pipe(), want)
		})
	}
}

func TestRefusedArchiveLeavesTheOldBinary(t *testing.T) {
	s := newSandbox(t, "curl", "sha256sum")
	s.wantRan(s.pipe(), "[bootstrap] input=")
	s.serve(archiveName, "changed")
	if got := s.pipe(); got.code != 1 {
		t.Fatalf("got %+v, want status 1", got)
	}
	s.wantRan(s.run("", s.bin+"/saltup", "old"), "[old] input=")
}

func TestWhatIsNotARelease(t *testing.T) {
	s := newSandbox(t, "curl", "sha256sum")
	s.publish(archiveName, archive(t, "README", "text"))
	s.wantRefused(s.pipe(), "could not unpack")
	s.publish(archiveName, archive(t, "saltup", ""))
	s.wantRefused(s.pipe(), "holds no saltup")
	for _, list := range []string{"", "<html>Please sign in</html>\n"} {
		s.serve("checksums.txt", list)
		s.wantRefused(s.pipe(), "no checksum for "+archiveName)
	}
}

func TestChecksumsAsPeopleSaveThem(t *testing.T) {
	s := newSandbox(t, "curl", "sha256sum")
	for _, format := range []string{"%x  %s", "%x *%s\n", "\ufeff%X  %s\r\n", "\n\n%x\t%s \n\n"} {
		s.serve("checksums.txt", fmt.Sprintf(format, sha256.Sum256(archive(t, "saltup", standIn)), archiveName))
		s.wantRan(s.pipe(), "[bootstrap] input=")
	}
}

func TestPicksTheArchiveForTheMachine(t *testing.T) {
	s := newSandbox(t, "curl", "sha256sum")
	for _, machine := range [][2]string{{"Darwin", "arm64"}, {"Linux", "i686"}, {"Linux", "armv5tel"}, {"FreeBSD", "arm"}} {
		s.machine(machine[0], machine[1])
		s.wantRefused(s.pipe(), "no release for "+machine[0]+" "+machine[1])
	}
	for machine, target := range map[[2]string]string{
		{"Linux", "aarch64"}: "linux_arm64", {"Linux", "armv6l"}: "linux_arm", {"Linux", "armv7l"}: "linux_arm",
		{"FreeBSD", "amd64"}: "freebsd_amd64", {"FreeBSD", "arm64"}: "freebsd_arm64",
	} {
		s.machine(machine[0], machine[1])
		s.publish("saltup_"+target+".tar.gz", archive(t, "saltup", standIn))
		s.wantRan(s.pipe(), "[bootstrap] input=")
	}
}

func TestReleaseURL(t *testing.T) {
	s := newSandbox(t, "curl", "sha256sum")
	s.env = append(s.env, "SALTUP_BASE_URL=")
	s.wantRefused(s.pipe(), "no release URL", "SALTUP_BASE_URL")

	s.env = append(s.env, "SALTUP_BASE_URL="+strings.Replace(s.url, "//", "//me:hunter2@", 1)+"/absent")
	got := s.pipe()
	s.wantRefused(got, s.url+"/absent/checksums.txt")
	if strings.Contains(got.stderr, "hunter2") {
		t.Errorf("the password is shown: %s", got.stderr)
	}

	s.env = append(s.env, "SALTUP_BASE_URL="+s.url+"/absent/?token=hunter2")
	if got = s.pipe(); !strings.Contains(got.stderr, "/absent/") || strings.Contains(got.stderr, "hunter2") {
		t.Errorf("want the URL without its token: %s", got.stderr)
	}

	stamp := exec.Command("./stamp.sh", s.url+"/", s.dir+"/stamped/install.sh")
	check(t, stamp.Run())
	s.wantRefused(s.run("", "/bin/sh", "stamped/install.sh"), "/absent/")
	s.env = append(s.env, "SALTUP_BASE_URL=")
	s.wantRan(s.run("", "/bin/sh", "stamped/install.sh"), "[bootstrap] input=")
	stamped, err := os.ReadFile(s.dir + "/stamped/install.sh")
	check(t, err)
	if want := strings.Replace(script(t), "release_url=''", "release_url='"+s.url+"/'", 1); string(stamped) != want {
		t.Error("stamping changed more than the URL")
	}
}

func TestStampRefusesWhatWouldBreakTheScript(t *testing.T) {
	for _, url := range []string{"https://example.org/it's", "https://example.org/{{x}}", "example.org", "https://example.org/a b"} {
		if out, err := exec.Command("./stamp.sh", url, t.TempDir()+"/install.sh").CombinedOutput(); err == nil {
			t.Errorf("%s was accepted: %s", url, out)
		}
	}
}

func TestOrdinaryUserKeepsItAtHome(t *testing.T) {
	s := newSandbox(t, "curl", "sha256sum")
	if os.Geteuid() == 0 {
		s.user = &syscall.Credential{Uid: 65534, Gid: 65534}
		check(t, os.Chmod(filepath.Dir(s.dir), 0o755))
		check(t, os.Chmod(s.dir, 0o777))
		if got := s.run("", "/bin/sh", "-c", "curl -V && tar --version"); got.code != 0 {
			t.Skipf("needs tools that every user can run: %s", got.stderr)
		}
	}
	s.env = append(s.env, "SALTUP_BIN_DIR="+s.tools+"/uname/bin")
	s.wantRefused(s.pipe(), "cannot write to", "SALTUP_BIN_DIR")

	s.env, s.bin = append(s.env, "SALTUP_BIN_DIR="), s.dir+"/home/.local/bin"
	got := s.pipe("doctor")
	s.wantRan(got, "[doctor] input=")
	if !strings.Contains(got.stderr, "not on PATH") {
		t.Errorf("no word of PATH: %s", got.stderr)
	}
	info, err := os.Stat(s.bin + "/saltup")
	check(t, err)
	if info.Mode() != 0o755 {
		t.Errorf("mode %v, want 0755", info.Mode())
	}
}

func TestNoexec(t *testing.T) {
	s := newSandbox(t, "curl", "sha256sum", "mount")
	unshare := need(t, "unshare")
	if exec.Command(unshare, "-rm", "true").Run() != nil {
		t.Skip("needs a mount namespace")
	}
	// The sandbox may itself lie under /tmp, so TMPDIR stands for it. The lab has the real one.
	s.env = append(s.env, "TMPDIR="+s.dir+"/tmp")
	noexec := []string{unshare, "-rm", "/bin/sh", "-c", `mkdir -p "$TMPDIR" && mount -t tmpfs -o noexec tmp "$TMPDIR" && exec /bin/sh`}
	s.env = append(s.env, "SALTUP_BIN_DIR="+s.dir+"/tmp")
	s.wantRefused(s.run(script(t), noexec...), "noexec")
	s.env = append(s.env, "SALTUP_BIN_DIR="+s.bin)
	s.wantRan(s.run(script(t), noexec...), "[bootstrap] input=")
}

func TestSaltCloudCanSendIt(t *testing.T) {
	if !strings.Contains(script(t), "bootstrap-salt") {
		t.Error("without the word bootstrap-salt, salt-cloud passes no options")
	}
	for _, delimiter := range []string{"{{", "{%", "{#"} {
		if strings.Contains(script(t), delimiter) {
			t.Errorf("Jinja would read %s", delimiter)
		}
	}
}
