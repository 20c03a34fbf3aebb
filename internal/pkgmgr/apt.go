package pkgmgr

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/lists"
)

type apt struct{ h *host.Host }

// Without this, apt reads a name that it does not know as a regular expression.
const literalNames = "-oAPT::Cmd::Pattern-Only=true"

func (apt) exact(name, version string) string { return name + "=" + version }

func (a apt) sameVersion(name, version string) string { return a.exact(name, version) }

func (apt) words(op Op) []string {
	switch op {
	case Refresh:
		return []string{"apt-get", "update"}
	case Reinstall:
		return []string{"apt-get", "install", "--reinstall"}
	}
	return []string{"apt-get", string(op)}
}

func (a apt) offered(ctx context.Context, name string) ([]string, bool) {
	// Every distribution has dpkg, so it shows whether the main lists are there.
	args := append([]string{"apt-cache", "madison", name, "dpkg", literalNames}, a.readOnly()...)
	offers := map[string][]string{}
	for line := range strings.Lines(ask(ctx, a.h, inRoot(a.h, "-oDir=", "/", args...), a.tempDir()...).Stdout) {
		if cells := strings.Split(strings.TrimSpace(line), " | "); len(cells) == 3 && !strings.HasSuffix(cells[2], "Sources") {
			offer := strings.TrimSpace(cells[0])
			offers[offer] = append(offers[offer], strings.TrimSpace(cells[1]))
		}
	}
	return offers[name], len(offers) > 0 || a.everySourceListed(ctx)
}

// readOnly switches off each of apt's caches that a question would write again.
// One that is up to date stays on, and saves reading all the lists.
func (a apt) readOnly() (options []string) {
	inputs := append(a.h.Glob("/etc/apt/sources.list*"), a.h.Glob("/etc/apt/sources.list.d/*")...)
	inputs = append(inputs, "/var/lib/apt/lists")
	for _, cache := range []string{"srcpkgcache", "pkgcache"} {
		built, err := a.h.Stat("/var/cache/apt/" + cache + ".bin")
		if a.h.Root != "" || err != nil || slices.ContainsFunc(inputs, func(path string) bool {
			input, err := a.h.Stat(path)
			return err != nil || input.ModTime().After(built.ModTime())
		}) {
			options = append(options, "-oDir::Cache::"+cache+"=")
		}
		// The second cache adds what is installed.
		inputs = append(inputs, "/var/lib/dpkg/status")
	}
	return options
}

func (a apt) everySourceListed(ctx context.Context) bool {
	args := []string{"apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)$(RELEASE) $(FILENAME)",
		"Created-By: Packages"}
	result := ask(ctx, a.h, inRoot(a.h, "-oDir=", "/", append(args, a.readOnly()...)...), a.tempDir()...)
	var sources, listed []string
	for _, row := range rows(result.Stdout, 2) {
		sources = append(sources, row[0])
		// A list may be kept compressed, under a longer name.
		if len(a.h.Glob(strings.TrimPrefix(row[1], a.h.Root)+"*")) > 0 {
			listed = append(listed, row[0])
		}
	}
	return result.Code == 0 && len(lists.Without(sources, listed...)) == 0
}

func (a apt) do(ctx context.Context, s session, op Op, names []string) error {
	switch op {
	case Refresh:
		return a.refresh(ctx, s, names)
	case Remove, Purge:
		return a.remove(ctx, s, op, names)
	case UpgradeSystem:
		if err := a.refresh(ctx, s, nil); err != nil {
			return err
		}
	}
	return a.install(ctx, s, op, names)
}

// apt before 2.1.16 does not know Error-Mode, and only warns of these.
var fetchWarning = regexp.MustCompile(`(?m)^W: (Failed to fetch|Some index files failed to download).*`)

func (a apt) refresh(ctx context.Context, s session, sourceFiles []string) error {
	if len(sourceFiles) == 0 {
		return a.update(ctx, s)
	}
	for _, file := range sourceFiles {
		// The other sources keep their lists. A cache made from this source alone
		// would be thrown away by the next command.
		err := a.update(ctx, s, "-oDir::Etc::SourceList="+file, "-oDir::Etc::SourceParts=/dev/null",
			"-oAPT::Get::List-Cleanup=false", "-opkgCacheFile::Generate=false")
		if err != nil {
			return err
		}
	}
	return nil
}

func (a apt) update(ctx context.Context, s session, options ...string) error {
	args := slices.Concat([]string{"apt-get", "update", "-q", "-oAPT::Update::Error-Mode=any"}, options, aptTLS(s))
	result, err := s.run(ctx, a.lock("apt", "/var/lib/apt/lists/lock"), host.Cmd{Args: args, Env: a.environment()})
	if err == nil && fetchWarning.MatchString(result.Stderr) {
		result.Code = 100
		err = &host.Error{Args: args, Result: result}
	}
	if err != nil {
		return fmt.Errorf("cannot fetch the package lists: %w", shortened(err, "apt-get", "update"))
	}
	return nil
}

// get runs an apt-get command that may start dpkg.
func (a apt) get(ctx context.Context, s session, verb string, flags, names []string) error {
	args := slices.Concat([]string{"apt-get", verb, "-y", "-q", literalNames,
		// Without a terminal of its own, dpkg's errors reach standard error.
		"-oDpkg::Use-Pty=false",
		"-oDpkg::Options::=--force-confdef", "-oDpkg::Options::=--force-confold",
	}, flags, aptTLS(s), names)
	result, err := s.run(ctx, a.dpkgLock(), host.Cmd{Args: args, Env: a.environment(), Finish: true})
	// apt exits 0 when it passes over a package whose installed version no source has.
	if err == nil && strings.Contains(result.Stdout, "is not possible, it cannot be downloaded") {
		result.Code, result.Stderr = 100, ""
		err = &host.Error{Args: args, Result: result}
	}
	return shortened(err, append([]string{"apt-get", verb}, names...)...)
}

func (a apt) remove(ctx context.Context, s session, op Op, names []string) error {
	entries, err := a.settle(ctx, s)
	if err != nil {
		return err
	}
	if names = present(names, entries); len(names) == 0 {
		return nil
	}
	var doomed []string
	for line := range strings.Lines(ask(ctx, a.h, append([]string{"apt-get", "remove", "--simulate", literalNames}, names...),
		a.tempDir()...).Stdout) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == "Remv" {
			doomed = append(doomed, words[1])
		}
	}
	if err := stillNeeded(names, bareNames(doomed)); err != nil {
		return err
	}
	return a.get(ctx, s, string(op), []string{"-oDpkg::Options::=--force-remove-reinstreq"}, names)
}

var aptRefusal = regexp.MustCompile(`Could not get lock|(?:is|was) locked by another process`)

func (a apt) lock(owner string, paths ...string) lock {
	return lock{owner: owner, refusal: aptRefusal, holder: func() (string, error) { return fcntlHolder(a.h, paths...), nil }}
}

func (a apt) dpkgLock() lock {
	return a.lock("dpkg", append(a.databaseLocks(), "/var/cache/apt/archives/lock")...)
}

func (a apt) environment() []string {
	env := []string{"DEBIAN_FRONTEND=noninteractive", "APT_LISTCHANGES_FRONTEND=none", "UCF_FORCE_CONFFOLD=1",
		// Ubuntu's needrestart would restart services that have nothing to do with us.
		"NEEDRESTART_SUSPEND=1"}
	return append(env, a.tempDir()...)
}

// tempDir names another directory where /tmp is read-only. Without a temporary
// file apt cannot read a signed list, not even to answer a question.
func (a apt) tempDir() []string {
	if a.h.Getenv("TMPDIR") != "" || unix.Access(a.h.Path("/tmp"), unix.W_OK) == nil {
		return nil
	}
	for _, dir := range []string{"/var/tmp", "/dev/shm", "/run/lock"} {
		if unix.Access(a.h.Path(dir), unix.W_OK) == nil {
			return []string{"TMPDIR=" + dir}
		}
	}
	return nil
}

func aptTLS(s session) []string {
	if s.Insecure {
		return []string{"-oAcquire::https::Verify-Peer=false", "-oAcquire::https::Verify-Host=false"}
	}
	return nil
}
