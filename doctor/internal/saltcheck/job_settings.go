package saltcheck

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/salt"
	"github.com/saltup/saltup/internal/saltconf"
	"github.com/saltup/saltup/internal/text"
)

// This file is about settings with which a minion signs in, and still runs no job. Only a job would show that, and the
// doctor sends none, so it reads the settings.

// hashTypes are the names that every Python's hashlib has.
const hashTypes = "sha256 sha512 sha384 sha224 sha1 md5 sha3_224 sha3_256 sha3_384 sha3_512 blake2b blake2s"

// CheckJobSettings finds settings that leave the daemons connected, and make their jobs fail.
func (setup *Setup) CheckJobSettings(ctx context.Context) (issues []check.Issue, err error) {
	for _, d := range setup.daemons() {
		if salt.RoleNamed(d.role).ConfigRole != d.role {
			continue
		}
		if name := d.config.String("hash_type"); name != "" && !slices.Contains(strings.Fields(hashTypes), strings.ToLower(name)) {
			fault := fmt.Sprintf("is %.40q, which is no hash of Python's", name)
			issues = append(issues, badSetting(d, "hash_type", fault, "Set it to sha256"))
		}
		issues = append(issues, setup.unknownModules(ctx, d)...)
		if d.role != salt.Master {
			issues = slices.Concat(issues, shortWhitelist(d), blackout(d), setup.oneSidedFilter(ctx, d), setup.ignoredMaster(ctx, d))
		}
	}
	return issues, nil
}

// moduleSettings name modules without which a daemon does no work, or none of one kind. loader is their folder in Salt.
var moduleSettings = []struct {
	setting, loader, noun string
	ofMaster              bool
}{
	{"master_job_cache", "returners", "returner", true},
	{"ext_job_cache", "returners", "returner", true},
	{"cache", "cache", "cache module", true},
	{"keys.cache_driver", "cache", "cache module", true},
	{"fileserver_backend", "fileserver", "file server", true},
	{"module_executors", "executors", "executor", false},
}

// unknownModules finds the names that no module answers to, which are mostly slips of the pen.
func (setup *Setup) unknownModules(ctx context.Context, d saltDaemon) (issues []check.Issue) {
	for _, s := range moduleSettings {
		if s.ofMaster != (d.role == salt.Master) {
			continue
		}
		// The check of the features knows more about a module that needs a library.
		for _, name := range d.config.Strings(s.setting) {
			if _, isFeature := salt.BackendFor(name); isFeature || name == "" || strings.HasPrefix(name, "sdb://") {
				continue
			}
			if own, lacks := setup.lacksModule(ctx, d, s.loader, name); lacks {
				issues = append(issues, badSetting(d, s.setting,
					fmt.Sprintf("names the %s %.40q, which neither this Salt nor the site's code has", s.noun, name),
					"Salt's own are in "+own+". Correct the name or add the extension that holds it"))
			}
		}
	}
	return issues
}

// lacksModule reports whether none of a loader's files has a name, or could take it as its virtual name. own is Salt's
// folder for that loader.
func (setup *Setup) lacksModule(ctx context.Context, d saltDaemon, loader, name string) (own string, lacks bool) {
	if !setup.program.HasPython() {
		return "", false
	}
	p := setup.program.Probed(ctx)
	code, found := p.Site.Find("salt")
	if own = filepath.Join(code.Path, loader); !found || !setup.host.Exists(own) || setup.isClosed(syncedDir(d.config)) {
		return own, false
	}
	dirs := slices.Concat([]string{own, filepath.Join(syncedDir(d.config), loader)},
		d.config.Strings(strings.TrimSuffix(loader, "s")+"_dirs"))
	for _, top := range d.config.Strings("module_dirs") {
		dirs = append(dirs, filepath.Join(top, loader), filepath.Join(top, "_"+loader))
	}
	for _, dist := range p.Site.Dists() {
		// An extension may keep its modules anywhere, so each of its files counts.
		if len(p.Site.EntryPoints(dist, "salt.loader")) > 0 && slices.ContainsFunc(p.Site.Files(dist), setup.mayBeModule(name)) {
			return own, false
		}
	}
	hasIt := func(dir string) bool { return slices.ContainsFunc(setup.loadable(dir), setup.mayBeModule(name)) }
	return own, !slices.ContainsFunc(dirs, hasIt)
}

// mayBeModule returns a test for the files that have a name, or quote it as a virtual name would be quoted.
func (setup *Setup) mayBeModule(name string) func(path string) bool {
	return func(path string) bool {
		base, isSource := strings.CutSuffix(filepath.Base(path), ".py")
		if base == name || !isSource {
			return base == name
		}
		source := setup.host.ReadText(path)
		return strings.Contains(source, "__virtual") && (strings.Contains(source, `"`+name+`"`) || strings.Contains(source, `'`+name+`'`))
	}
}

func shortWhitelist(d saltDaemon) []check.Issue {
	if allowed := d.config.Strings("whitelist_modules"); len(allowed) == 0 || slices.Contains(allowed, "config") {
		return nil
	}
	return []check.Issue{badSetting(d, "whitelist_modules", "leaves out config, which the minion itself calls", "Add config to the list")}
}

// blackout finds a blackout that is set in the grains. One in the pillar is known only to the master.
func blackout(d saltDaemon) []check.Issue {
	var where saltconf.Position
	for _, source := range d.config.StaticGrain("minion_blackout") {
		if source.Value == true {
			where = source.Position
		}
	}
	// The grains in the configuration win over those in the file.
	if value, _ := d.config.Get("grains"); value != nil {
		grains, _ := value.(map[string]any)
		if isOn, set := grains["minion_blackout"]; set && isOn == true {
			where = d.config.Where("grains")
		} else if set {
			return nil
		}
	}
	if where.Path == "" {
		return nil
	}
	return []check.Issue{{Finding: finding.Finding{
		Kind: finding.Configuration, Severity: finding.Warning, Subject: where.Path,
		Summary: fmt.Sprintf("%s: minion_blackout is on, so %s refuses jobs", where, d.name),
		Advice:  "Only what minion_blackout_whitelist names still runs. To end the blackout, set it to False and restart " + d.name + ".",
	}}}
}

// oneSidedFilter finds a minion that takes only the jobs with its own label, under a master on this machine that labels none.
func (setup *Setup) oneSidedFilter(ctx context.Context, d saltDaemon) []check.Issue {
	masters, _ := d.config.Masters()
	if !isOn(d, "zmq_filtering") || transportOf(d) != "zeromq" || len(masters) != 1 || !hasMaster(d) {
		return nil
	}
	addresses, _ := lookUp(ctx, masters[0].Host)
	master := setup.localMaster(addresses, masters[0].RequestPort)
	if master == nil || len(master.config.Errors) > 0 || isOn(*master, "zmq_filtering") {
		return nil
	}
	return []check.Issue{badSetting(d, "zmq_filtering", "is on here and off on the master, so "+d.name+" drops every job",
		"Give it the same value on both sides")}
}

// ignoredMaster finds a running minion that is given a master and also local files. Salt then passes over the master's
// name, and tries 127.0.0.1 for ever (resolve_dns in salt/minion.py).
func (setup *Setup) ignoredMaster(ctx context.Context, d saltDaemon) []check.Issue {
	masters := d.config.Strings("master")
	if !d.config.Masterless() || d.config.String("master_type") == "disable" || len(masters) == 0 || !d.status.Running ||
		d.isYoung() || setup.observe(ctx, d).SignedIn() {
		return nil
	}
	where := d.config.Where("file_client")
	found := finding.Finding{
		Kind: finding.Configuration, Severity: finding.Warning, Subject: where.Path,
		Summary: fmt.Sprintf("%s: file_client is local, and %s is not signed in to its master %s", where, d.name, text.List(masters, "or")),
		Advice: "With that setting, Salt looks for its master only at 127.0.0.1. To take jobs from the master, set " +
			"`use_master_when_local: True`. To work without one, set `master_type: disable`. Then restart " + d.name + ".",
	}
	if setup.wasAccepted(d) {
		found.Severity = finding.Error
	}
	return []check.Issue{{Finding: found}}
}
