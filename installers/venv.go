package installers

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

const saltGitURL = "https://github.com/saltstack/salt.git"

func (j *job) addVenv(ctx context.Context) error {
	if err := j.checkVenvDir(); err != nil {
		return err
	}
	current, err := j.venvIsCurrent(ctx)
	if err != nil {
		return err
	}
	if _, ours := plan.TreeLabel(j.h, j.dir); !current && !ours && j.found.dir != "" && j.dir != salt.VenvDir {
		return fmt.Errorf("%s, which saltup did not make and will not replace, since other programs may live there. Change it yourself with `%s`, and run this again",
			j.found, text.Command(j.pipArguments("--upgrade", j.requirement())...))
	}
	python := j.req.Python
	if !current {
		if python, err = j.addPython(ctx); err != nil {
			return err
		}
	}
	build := plan.Step{Title: "Build a venv with Salt " + j.targetName(), Commands: [][]string{
		{cmp.Or(python, "python3"), "-m", "venv", j.dir}, j.pipArguments(j.requirement()),
	}}
	j.addTree(current, build, func(ctx context.Context, tx *plan.Tx, staging *plan.Staging) (string, error) {
		staged := staging.Dir
		if err := j.buildVenv(ctx, tx, python, staged); err != nil {
			return "", err
		}
		j.setTarget(j.treeVersion(ctx, staged, staged+"/bin"))
		return strings.TrimSpace(j.target.String() + " " + j.gitLabel(ctx)), nil
	})
	return nil
}

func (j *job) checkVenvDir() error {
	_, ours := plan.TreeLabel(j.h, j.dir)
	if entries, _ := j.h.ReadDir(j.dir); len(entries) > 0 && !ours && j.found.dir != j.dir && j.dir != salt.VenvDir {
		return fmt.Errorf("%s is not empty: name a new directory for the venv", j.dir)
	}
	// pip's launchers could not name their Python there.
	if strings.ContainsAny(j.dir, "\"'\\$`\n") {
		return usagef("%q cannot hold a venv: choose a path without quotes, backslashes or $", j.dir)
	}
	return nil
}

// requirement lets pip choose, since the index, and not Salt's repository, is
// what has to have the release. pip takes a candidate only by its exact name.
func (j *job) requirement() string {
	switch {
	case j.req.GitRef != "":
		return "salt @ git+" + gitURL(j.req.GitURL) + "@" + j.req.GitRef
	case !j.target.IsZero():
		return "salt==" + pipVersion(j.target)
	case j.want.isExact():
		return "salt==" + pipVersion(j.want.exact)
	case j.want.line != 0:
		return fmt.Sprintf("salt==%d.*", j.want.line)
	case j.want.lts:
		// The lines without long-term support, as far ahead as anyone will use this release.
		requirement := "salt>=3006"
		for line := 3007; line < 3016; line++ {
			if !salt.IsLTS(line) {
				requirement += fmt.Sprintf(",!=%d.*", line)
			}
		}
		return requirement
	}
	return "salt"
}

// pipVersion drops the rebuild, which only Salt's own packages have.
func pipVersion(v salt.Version) string { return v.Upstream().String() }

var scpLike = regexp.MustCompile(`^([\w.-]+@[\w.-]+):(.*)$`)

// gitURL spells a repository as pip needs it: with a scheme.
func gitURL(address string) string {
	if strings.HasPrefix(address, "/") {
		return "file://" + address
	}
	return scpLike.ReplaceAllString(cmp.Or(address, saltGitURL), "ssh://$1/$2")
}

// gitLabel identifies what a ref stands for now, so that a branch that has moved is built again.
func (j *job) gitLabel(ctx context.Context) string {
	if j.req.GitRef == "" {
		return ""
	}
	command := j.pythonCommand("git", "ls-remote", "--", gitURL(j.req.GitURL), j.req.GitRef)
	command.Timeout = time.Minute
	result, _ := j.h.Run(ctx, command)
	commit, _, _ := strings.Cut(result.Stdout, "\t")
	return "git:" + text.WithoutCredentials(gitURL(j.req.GitURL)) + "@" + j.req.GitRef + "#" + commit
}

// venvIsCurrent asks the installed venv's own pip what the index has.
func (j *job) venvIsCurrent(ctx context.Context) (bool, error) {
	label, ours := plan.TreeLabel(j.h, j.dir)
	_, built, _ := strings.Cut(label, " ")
	if j.want.isExact() {
		j.setTarget(j.want.exact.Upstream())
	}
	switch {
	case j.found.method == "" || j.rebuild || (ours && asksForAnotherPython(j.h, j.req, j.previous, j.dir)):
		if j.target.IsZero() && j.req.GitRef == "" && j.req.DryRun {
			j.warn("The version is unresolved until pip has asked the package index.")
		}
		return false, nil
	case j.req.GitRef != "" || built != "":
		now := j.gitLabel(ctx)
		// With no answer from the remote, the same ref is taken for the same commit.
		return now != "" && strings.HasPrefix(built, now) && j.healthy(), nil
	case j.want.isExact():
		return j.found.version == j.target && j.healthy(), nil
	}
	command := j.pythonCommand(j.h.Path(j.dir+"/bin/python"), "-B", "-m", "pip", "--no-cache-dir", "--retries=1", "index", "versions", "salt")
	command.Timeout = time.Minute
	result, _ := j.h.Run(ctx, command)
	if versions := pipVersions(result.Stdout); len(versions) > 0 {
		target, err := j.want.pick(versions, "the package index")
		j.setTarget(target)
		return target == j.found.version && j.healthy(), err
	}
	if !j.want.allows(j.found.version) || !j.healthy() {
		return false, nil
	}
	j.setTarget(j.found.version)
	j.warn("pip could not list the index's releases, so Salt %s stays.", j.target)
	return true, nil
}

var pipVersionList = regexp.MustCompile(`(?:Available versions|from versions): ([^)\n]*)`)

// pipVersions reads the releases in pip's listing, or in its refusal.
func pipVersions(output string) []salt.Version {
	var versions []salt.Version
	if m := pipVersionList.FindStringSubmatch(output); m != nil {
		for name := range strings.SplitSeq(m[1], ",") {
			if v, err := salt.ParseVersion(strings.TrimSpace(name)); err == nil {
				versions = append(versions, v)
			}
		}
	}
	return versions
}

func (j *job) buildVenv(ctx context.Context, tx *plan.Tx, python, staged string) error {
	// Building a wheel runs what it has unpacked, and /tmp may be noexec or read-only.
	temp := staged + "/.tmp"
	if err := os.Mkdir(j.h.Path(temp), 0o700); err != nil {
		return err
	}
	command := func(args ...string) host.Cmd {
		c := j.pythonCommand(args...)
		c.Env = append(c.Env, "TMPDIR="+temp)
		return c
	}
	if _, err := j.pipInstall(ctx, tx, command(python, "-m", "venv", staged)); err != nil {
		return fmt.Errorf("cannot create the venv: %w", err)
	}
	result, err := j.pipInstall(ctx, tx, command(staged+"/bin/python", "-m", "pip", "install", j.requirement()))
	if strings.Contains(result.Stderr, "No matching distribution found for salt") {
		if versions := pipVersions(result.Stderr); len(versions) > 0 {
			_, absent := j.want.pick(versions, "the package index")
			err = cmp.Or(absent, err)
		}
	}
	// pip takes a development build on a private index for its release, unless "===" names that.
	built := j.glob(staged, sitePackages+"/salt-[0-9]*-info")
	if err == nil && j.req.GitRef == "" && len(built) > 0 && salt.IsDevelopmentBuild(filepath.Base(built[0])) {
		release := "salt===" + pipVersion(j.treeVersion(ctx, staged, staged+"/bin"))
		_, err = j.pipInstall(ctx, tx, command(staged+"/bin/python", "-m", "pip", "install", release))
	}
	return errors.Join(err, host.RemoveAll(j.h.Path(temp)))
}

// prepareVenv makes a staged venv fit for its real place. Only its scripts and
// pyvenv.cfg hold the path that it was built in.
func (j *job) prepareVenv(tx *plan.Tx, staged string) error {
	for _, path := range append(j.glob(staged, "bin/*"), staged+"/pyvenv.cfg") {
		info, err := j.h.Lstat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		data, err := j.h.ReadFile(path)
		if err == nil && !bytes.Contains(data, []byte{0}) {
			err = os.WriteFile(j.h.Path(path), bytes.ReplaceAll(data, []byte(staged), []byte(j.dir)), info.Mode())
		}
		if err != nil {
			return err
		}
	}
	unix.Sync()
	var have []string
	for _, dir := range j.glob(staged, sitePackages) {
		have = append(have, j.projectsIn(dir, false)...)
	}
	j.lost = slices.DeleteFunc(j.addedToVenv(), func(project string) bool { return slices.Contains(have, project) })
	return tx.Owe(marks(pipMark, j.lost)...)
}
