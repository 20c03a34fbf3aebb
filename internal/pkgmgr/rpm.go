package pkgmgr

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/lists"
)

// rpmDatabase is what dnf, yum and zypper share.
type rpmDatabase struct{ h *host.Host }

func (r rpmDatabase) ask(ctx context.Context, args ...string) host.Result {
	return ask(ctx, r.h, inRoot(r.h, "--root=", "/", append([]string{"rpm"}, args...)...))
}

// query asks as the user nobody where that works. Root's every query writes to a file of SQLite's beside the database,
// and the doctor promises to write nothing.
func (r rpmDatabase) query(ctx context.Context, args ...string) string {
	if r.h.IsRoot() && r.h.Root == "" {
		result, _ := r.h.Run(ctx, host.Cmd{
			Args: append([]string{"rpm"}, args...), User: strconv.Itoa(host.Nobody), Dir: "/", Timeout: queryPatience,
			CleanEnv: true, Env: []string{"LC_ALL=C", "HOME=" + host.NoHome, "PATH=" + host.SystemPath},
		})
		if result.Err == nil && result.Stderr == "" {
			return result.Stdout
		}
	}
	return r.ask(ctx, args...).Stdout
}

func (r rpmDatabase) installed(ctx context.Context, names []string) map[string]string {
	return pairs(r.versions(ctx, names))
}

func (r rpmDatabase) versions(ctx context.Context, names []string) string {
	return r.query(ctx, append([]string{"-q", `--qf=%{NAME} %{VERSION}-%{RELEASE}\n`}, names...)...)
}

func (r rpmDatabase) records(ctx context.Context, names []string) (records []Record) {
	for _, row := range rows(r.versions(ctx, names), 2) {
		records = append(records, Record{Name: row[0], Version: row[1]})
	}
	return records
}

func (rpmDatabase) databaseLocks() []string {
	return []string{"/var/lib/rpm/.rpm.lock", "/usr/lib/sysimage/rpm/.rpm.lock"}
}

func (r rpmDatabase) owner(ctx context.Context, path string) string {
	return first(column(r.query(ctx, "-qf", `--qf=%{NAME}\n`, path)))
}

var neededBy = regexp.MustCompile(`is needed by \(installed\) (\S+)-[^-\s]+-[^-\s]+`)

// removable returns those of names that are installed, unless others need them.
func (r rpmDatabase) removable(ctx context.Context, names []string) ([]string, error) {
	if names = present(names, r.installed(ctx, names)); len(names) == 0 {
		return nil, nil
	}
	dependents := captured(neededBy, r.ask(ctx, append([]string{"-e", "--test"}, names...)...).Stderr)
	return names, stillNeeded(names, dependents)
}

// dnf also drives yum, which takes the same commands.
type dnf struct {
	rpmDatabase
	program string
}

func (dnf) exact(name, version string) string { return name + "-" + version }

// sameVersion is the bare name, because dnf reinstalls no other version than the installed one.
func (dnf) sameVersion(name, _ string) string { return name }

func (d dnf) words(op Op) []string {
	switch op {
	case Refresh:
		return []string{d.program, "makecache"}
	case Purge:
		return []string{d.program, "remove"}
	}
	return []string{d.program, string(op)}
}

// As with apt, a repository that is down matters only if it was needed.
const skipUnavailable = "--setopt=*.skip_if_unavailable=1"

var rpmEpoch = regexp.MustCompile(`^\d+:`)

func (d dnf) offered(ctx context.Context, name string) ([]string, bool) {
	if d.h.Root != "" {
		// dnf writes its logs even to answer a question, and an image must stay as it is.
		return nil, false
	}
	result := ask(ctx, d.h, []string{d.program, "--cacheonly", skipUnavailable, "list", "--showduplicates", name})
	var versions []string
	// Each entry is NAME.ARCH VERSION REPOSITORY, and a long one is wrapped.
	words := strings.Fields(result.Stdout)
	for i := 0; i+1 < len(words); i++ {
		if arch, ok := strings.CutPrefix(words[i], name+"."); ok && arch != "src" && !strings.Contains(arch, ".") {
			versions = append(versions, rpmEpoch.ReplaceAllString(words[i+1], ""))
		}
	}
	noMatch := strings.Contains(strings.ToLower(result.Stderr), "no matching packages")
	return versions, noMatch && !strings.Contains(result.Stdout+result.Stderr, "Ignoring repositories")
}

func (d dnf) do(ctx context.Context, s session, op Op, names []string) error {
	var flags []string
	switch op {
	case Refresh:
		return d.refresh(ctx, s, names)
	case Remove, Purge:
		var err error
		if names, err = d.removable(ctx, names); err != nil || len(names) == 0 {
			return err
		}
		flags = []string{"--setopt=clean_requirements_on_remove=0"}
	case Install:
		// Without best, dnf may leave an installed package as it is. Without
		// strictness, yum exits 0 when only some of the names exist.
		flags = []string{"--best"}
		if d.program == "yum" {
			flags = []string{"--setopt=skip_missing_names_on_install=0"}
		}
	}
	if op.takesPackages() {
		flags = append(flags, skipUnavailable)
	}
	result, err := d.run(ctx, s, slices.Concat(d.words(op), flags, names), true)
	if err == nil && op == Install && d.program == "yum" && strings.Contains(result.Stdout, "Package matching") {
		// That is how yum passes over a version older than the installed one.
		_, err = d.run(ctx, s, append([]string{"yum", "downgrade"}, names...), true)
	}
	return err
}

var repositoryID = regexp.MustCompile(`(?m)^\[([^\]\s]+)\]`)

// repositoryIDs returns the names of the repositories that some .repo files define.
func repositoryIDs(h *host.Host, repoFiles []string) (ids []string, _ error) {
	for _, file := range repoFiles {
		data, err := h.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("cannot read the repository's definition: %w", err)
		}
		ids = append(ids, captured(repositoryID, string(data))...)
	}
	return ids, nil
}

func (d dnf) refresh(ctx context.Context, s session, repoFiles []string) error {
	args := append(d.words(Refresh), "--setopt=*.skip_if_unavailable=0", "--setopt=*.metadata_expire=0")
	if len(repoFiles) > 0 {
		args = append(args, "--disablerepo=*")
	}
	ids, err := repositoryIDs(d.h, repoFiles)
	if err != nil {
		return err
	}
	args = append(args, lists.Prefixed("--enablerepo=", ids)...)
	if _, err := d.run(ctx, s, args, false); err != nil {
		return fmt.Errorf("cannot fetch the package lists: %w", err)
	}
	return nil
}

var dnfRefusal = regexp.MustCompile(`already locked by|can't create transaction lock.*temporarily unavailable|` +
	`Failed to obtain rpm transaction lock|exit_on_lock|holding the yum lock`)

func (dnf) run(ctx context.Context, s session, args []string, finish bool) (host.Result, error) {
	options := []string{"-y", "--setopt=exit_on_lock=1"}
	if s.Insecure {
		options = append(options, "--setopt=sslverify=0", "--setopt=*.sslverify=0")
	}
	cmd := host.Cmd{Args: slices.Concat(args[:2], options, args[2:]), Finish: finish}
	result, err := s.run(ctx, lock{owner: args[0], refusal: dnfRefusal}, cmd)
	return result, shortened(err, slices.DeleteFunc(slices.Clone(args), func(arg string) bool {
		return strings.HasPrefix(arg, "--setopt")
	})...)
}
