package saltcheck

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/lists"
	"github.com/saltup/saltup/internal/pkgmgr"
	"github.com/saltup/saltup/internal/plan"
	"github.com/saltup/saltup/internal/python"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/text"
)

const (
	// commonDeb holds Salt's code. The rpm that does is named "salt".
	commonDeb     = "salt-common"
	configureDpkg = "dpkg --configure -a"
)

// MayHavePackages reports whether the machine keeps its packages with dpkg or rpm, where Salt comes as several.
func (setup *Setup) MayHavePackages() bool {
	return setup.IsSalt && setup.machine.Packages != nil &&
		slices.Contains([]string{"apt", "dnf", "yum", "zypper"}, setup.machine.Packages.Name())
}

// packageRecords returns what the package manager's database has of Salt. That takes one short process.
func (setup *Setup) packageRecords(ctx context.Context) []pkgmgr.Record {
	return setup.records.Get("", func() []pkgmgr.Record {
		names := []string{"salt", commonDeb}
		for _, role := range salt.Roles() {
			names = lists.Union(names, salt.RoleNamed(role).Package)
		}
		return setup.machine.Packages.Records(ctx, names...)
	})
}

// CheckPackages finds an install or an upgrade of Salt's packages that stopped half way. The daemons may run on, but
// the package manager then fails, and with it every upgrade and every pkg state.
func (setup *Setup) CheckPackages(ctx context.Context) ([]check.Issue, error) {
	records := setup.packageRecords(ctx)
	if len(records) == 0 {
		return nil, nil
	}
	if holder := setup.machine.Packages.Busy(); holder != "" {
		return nil, check.Skip(holder + " is changing the machine's packages")
	}
	var names, versions []string
	var unfinished []pkgmgr.Record
	for _, record := range records {
		names, versions = lists.Union(names, record.Name), lists.Union(versions, record.Version)
		if record.State != pkgmgr.Whole {
			unfinished = append(unfinished, record)
		}
	}
	var issues []check.Issue
	if slices.ContainsFunc(unfinished, func(r pkgmgr.Record) bool { return r.Name == commonDeb && r.State == pkgmgr.HalfConfigured }) {
		issues = setup.uncompilableFiles(ctx)
	}
	switch {
	case len(names) < len(records):
		issues = append(issues, setup.duplicatePackages(ctx, records))
	case len(versions) > 1:
		issues = append(issues, setup.halfUpgraded(records, unfinished))
	case len(issues) == 0 && (len(unfinished) > 0 || (setup.machine.Packages.Name() == "apt" && pkgmgr.DpkgWasInterrupted(setup.host))):
		issues = append(issues, setup.unfinishedPackages(ctx, records, unfinished))
	}
	return issues, nil
}

func versionOfPackage(records []pkgmgr.Record, name string) string {
	if i := slices.IndexFunc(records, func(r pkgmgr.Record) bool { return r.Name == name }); i >= 0 {
		return records[i].Version
	}
	return ""
}

// packageFinding starts a finding about one package, with all of Salt's as its evidence.
func packageFinding(name string, records []pkgmgr.Record) finding.Finding {
	found := finding.Finding{Kind: finding.Repository, Severity: finding.Error, Subject: name}
	for _, r := range records {
		found.Evidence = append(found.Evidence, fmt.Sprintf("%s %s is %s", r.Name, r.Version, cmp.Or(r.State, "installed")))
	}
	return found
}

// unfinishedPackages reports packages of one version that dpkg has not set up, or only the journal that it has left.
func (setup *Setup) unfinishedPackages(ctx context.Context, records, unfinished []pkgmgr.Record) check.Issue {
	found := check.Issue{Finding: packageFinding("dpkg", records)}
	found.Severity, found.Summary = finding.Warning, "dpkg was interrupted, and apt refuses to work until it has finished"
	found.Advice = "Until dpkg has finished, upgrades and Salt's pkg states fail or stop to finish it. Finishing changes no version."
	var names, states []string
	for _, r := range unfinished {
		names, states = append(names, r.Name), append(states, fmt.Sprintf("%s %s", r.Name, r.State))
		if r.State != pkgmgr.HalfInstalled {
			continue
		}
		// dpkg cannot set up a package whose files are not all there.
		again := setup.machine.Packages.PlanReinstall(ctx, r.Name)
		if again.Offered == pkgmgr.No {
			found.Advice = fmt.Sprintf("The repositories no longer have %s %s. Install a version that they have.", r.Name, r.Version)
			continue
		}
		found.Repair.Reinstall = append(found.Repair.Reinstall, r.Name)
		found.Commands = append(found.Commands, text.Command(setup.machine.Packages.Command(pkgmgr.Reinstall, again.Argument)...))
	}
	if len(unfinished) > 0 {
		found.Severity, found.Subject, found.Summary = finding.Error, names[0], "dpkg has left "+text.List(states, "and")
	}
	if slices.ContainsFunc(unfinished, func(r pkgmgr.Record) bool { return r.State == pkgmgr.HalfInstalled }) {
		return found
	}
	found.Commands = []string{configureDpkg}
	found.Repair.Steps = []plan.Step{{
		Title: "Have dpkg finish its work", Commands: [][]string{strings.Fields(configureDpkg)}, Irreversible: true,
		Apply: func(ctx context.Context, tx *plan.Tx) error {
			return pkgmgr.FinishDpkg(ctx, setup.host, tx, lists.Union(names, commonDeb)...)
		},
	}}
	return found
}

// halfUpgraded reports packages of different versions. It has no repair: whether to go on or to go back depends on the
// master's version.
func (setup *Setup) halfUpgraded(records, unfinished []pkgmgr.Record) check.Issue {
	// What dpkg has not finished is what it was installing. Otherwise that is taken to be the newest.
	candidates := records
	if len(unfinished) > 0 {
		candidates = unfinished
	}
	target := slices.MaxFunc(candidates, func(a, b pkgmgr.Record) int {
		return salt.LooseVersion(a.Version).Compare(salt.LooseVersion(b.Version))
	})
	var arguments, behind []string
	for _, r := range records {
		arguments = append(arguments, setup.machine.Packages.Exact(r.Name, target.Version))
		if r.Version != target.Version {
			behind = append(behind, r.Name+" "+r.Version)
		}
	}
	found := packageFinding(target.Name, records)
	found.Summary = fmt.Sprintf("Salt's packages are half upgraded: %s %s stands beside %s", target.Name, target.Version,
		text.List(behind, "and"))
	found.Advice = "They must all have one version, and the package manager fails until they do. The command completes the move to " +
		target.Version + ". To go back, name the other version in it. A minion must not be newer than its master."
	found.Commands = []string{text.Command(setup.machine.Packages.Command(pkgmgr.Install, arguments...)...)}
	return check.Issue{Finding: found}
}

// duplicatePackages reports a package that rpm has entered in two versions, as it does between installing the new one
// and removing the old. It has no repair, because removing the wrong one would take the working files along.
func (setup *Setup) duplicatePackages(ctx context.Context, records []pkgmgr.Record) check.Issue {
	var running salt.Version
	if setup.HasSalt() && setup.program.HasPython() {
		running = versionOf(setup.program.Probed(ctx)).Upstream()
	}
	var names, doubled, kept, extra []string
	for _, r := range records {
		if slices.Contains(names, r.Name) {
			doubled = lists.Union(doubled, r.Name)
		}
		names = lists.Union(names, r.Name)
		if !running.IsZero() && salt.LooseVersion(r.Version).Upstream().Compare(running) == 0 {
			kept = append(kept, r.Name)
		} else {
			extra = append(extra, r.Name+"-"+r.Version)
		}
	}
	found := packageFinding(doubled[0], records)
	found.Summary = "rpm's database has two versions of " + text.List(doubled, "and") + " at once"
	found.Advice = "An upgrade was stopped half way, and later upgrades fail until only one version is left. "
	if !slices.Equal(kept, names) {
		found.Advice += "`rpm --verify` shows which version's files are on the disk. Erase the other with `rpm --erase --noscripts`."
		found.Commands = []string{text.Command(append([]string{"rpm", "--verify"}, doubled...)...)}
		return check.Issue{Finding: found}
	}
	found.Advice += fmt.Sprintf("The Salt on the disk is %s. Erase the other entries without their scripts, which would stop "+
		"the daemons, and then put back any file that the upgrade had replaced.", running)
	found.Commands = []string{
		text.Command(append([]string{"rpm", "--erase", "--noscripts"}, extra...)...),
		text.Command(setup.machine.Packages.Command(pkgmgr.Reinstall, names...)...),
	}
	return check.Issue{Finding: found}
}

// uncompilableFiles names the files on which the script of salt-common fails. It compiles all of the onedir's lib, and
// tells compileall to print nothing. There is no repair: the file is usually somebody's own patch.
func (setup *Setup) uncompilableFiles(ctx context.Context) (issues []check.Issue) {
	const interpreter, lib = salt.OnedirDir + "/bin/python3", salt.OnedirDir + "/lib"
	if setup.host.Root != "" || !setup.host.Executable(interpreter) {
		return nil
	}
	account := check.AccountFor(setup.host, "", func() host.Control {
		control := setup.host.ControlOf(interpreter)
		control.AddTree(setup.host, lib)
		return control
	})
	result, _ := setup.host.Run(ctx, check.CommandAs(account, python.CompileCheck(interpreter, lib)))
	files := python.ParseCompileCheck(result.Stdout)
	if len(files) == 0 {
		return nil
	}
	found := finding.Finding{
		Kind: finding.Repository, Severity: finding.Error, Subject: files[0].Path,
		Summary: fmt.Sprintf("dpkg cannot set up %s, because %s does not compile", commonDeb, files[0].Path),
		Advice: "The package's script compiles every Python file under " + lib + ", and fails without a word. " +
			"Until it succeeds, every run of apt fails. Correct each file, or move it out of that directory, and let dpkg finish.",
		Commands: []string{configureDpkg},
	}
	for _, file := range files[:min(len(files), 20)] {
		found.Evidence = append(found.Evidence, file.String())
	}
	if owner, owned := setup.machine.PackageOf(ctx, files[0].Path); owned {
		deb := setup.machine.Packages.Exact(owner, versionOfPackage(setup.packageRecords(ctx), owner))
		found.Advice += fmt.Sprintf(" The first is a file of %s. To get it back as it was shipped, run `apt-get download %s`, "+
			"and `dpkg --install` on that file.", owner, deb)
	}
	return []check.Issue{{Finding: found}}
}
