package saltcheck

import (
	"context"
	"fmt"
	"slices"

	"github.com/saltup/saltup/doctor/internal/check"
	"github.com/saltup/saltup/finding"
	"github.com/saltup/saltup/internal/host"
	"github.com/saltup/saltup/internal/text"
)

// CheckResources finds a file system on which a daemon cannot write, and a daemon that may open too few files.
func (setup *Setup) CheckResources(ctx context.Context) ([]check.Issue, error) {
	if setup.host.Root != "" {
		return nil, check.Skip("an image does not show the disks and limits of the machine that will run it")
	}
	daemons := setup.daemons()
	if slices.ContainsFunc(daemons, saltDaemon.inUse) {
		daemons = slices.DeleteFunc(daemons, func(d saltDaemon) bool { return !d.inUse() })
	}
	issues := setup.diskFaults(daemons, setup.host.FileSystemOf)
	for _, d := range daemons {
		issues = append(issues, setup.openFileFaults(ctx, d)...)
	}
	return issues, nil
}

// diskFaults gives one finding for each file system, about the place on it that matters most.
func (setup *Setup) diskFaults(daemons []saltDaemon, describe func(string) (host.FileSystem, error)) (issues []check.Issue) {
	for _, d := range daemons {
		asRoot := d.status.User == "" && (d.config.User() == "" || d.config.User() == "root")
		for _, p := range placesOf(d) {
			existing := nearestExisting(setup.host, p.path)
			system, err := describe(existing)
			fault, ok := faultOfDisk(system, asRoot)
			// An image or a container may be read-only on purpose, with Salt only there for salt-ssh or for later.
			if err != nil || !ok || (system.ReadOnly && !d.inUse()) {
				continue
			}
			// Salt goes on without its log, and writes no key that it already has.
			needed := existing != p.path || p.setting == "cachedir" || p.setting == "sock_dir" ||
				(p.setting == "pki_dir" && lacksKeys(setup.host, d))
			if !needed && p.setting == "pki_dir" && system.ReadOnly {
				continue
			}
			found := fault.at(setup.host.MountPointOf(existing), d, p)
			if !needed {
				found.Severity = finding.Warning
			}
			switch i := slices.IndexFunc(issues, func(other check.Issue) bool { return other.Subject == found.Subject }); {
			case i < 0:
				issues = append(issues, check.Issue{Finding: found})
			case issues[i].Severity == finding.Warning && found.Severity == finding.Error:
				issues[i].Finding = found
			}
		}
	}
	return issues
}

// diskFault is what is wrong with a file system.
type diskFault struct {
	severity finding.Severity
	// state completes "The file system …".
	state, evidence, advice string
	// usage is the command that shows how the file system is used, without its last argument.
	usage []string
}

const (
	// noRoom is how much a full file system may still report, since it needs some blocks for its own records.
	noRoom = 256 << 10
	// hiddenReserve is what ext4 reports as free and gives to nobody, not even to root.
	hiddenReserve = 16 << 20
	// littleRoom is less than a day of a busy master's jobs, or one upgrade of Salt.
	littleRoom = 64 << 20
	// noInodes is less than a daemon needs to start and to run one job.
	noInodes = 10
)

func faultOfDisk(system host.FileSystem, asRoot bool) (diskFault, bool) {
	usable := system.Available
	if asRoot {
		usable = max(usable, system.Free-hiddenReserve)
	}
	space := diskFault{
		severity: finding.Error, state: "is full", usage: []string{"du", "-xh", "-d", "2"},
		evidence: fmt.Sprintf("%d KiB of its %d MiB are available", system.Available>>10, system.Size>>20),
		advice:   "Free some space on it, or make it larger.",
	}
	switch {
	case system.ReadOnly:
		return diskFault{
			severity: finding.Error, state: "is read-only", evidence: "The kernel reports it as mounted read-only",
			advice: "The kernel does that after an error of the disk, so read `dmesg` before you mount it for writing.",
		}, true
	case system.Size > 0 && usable < min(noRoom, system.Size/20):
		return space, true
	case system.Inodes > 0 && system.FreeInodes < min(noInodes, system.Inodes/20):
		return diskFault{
			severity: finding.Error, state: "has no inodes left", usage: []string{"df", "-i"},
			evidence: fmt.Sprintf("%d of its %d inodes are free", system.FreeInodes, system.Inodes),
			advice:   "No file can be made there, however much space is free. Remove some of its many small files.",
		}, true
	case system.Available < min(littleRoom, system.Size/100):
		space.severity, space.state = finding.Warning, "is nearly full"
		return space, true
	}
	return diskFault{}, false
}

func (f diskFault) at(mount string, d saltDaemon, p place) finding.Finding {
	found := finding.Finding{
		Kind: finding.Resources, Severity: f.severity, Subject: mount,
		Summary:  fmt.Sprintf("The file system %s %s, and %s keeps its %s there, in %s", mount, f.state, d.name, p.holds, p.path),
		Evidence: []string{f.evidence},
		Advice:   f.advice,
	}
	if f.severity == finding.Error {
		found.Advice += " Then restart " + d.name + ", and run the doctor again: a file that it was writing may have been cut short."
	}
	if f.usage != nil {
		found.Commands = []string{text.Command(append(f.usage, mount)...)}
	}
	return found
}
