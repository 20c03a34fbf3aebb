package main

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/saltup/saltup/internal/lab"
	"github.com/saltup/saltup/internal/sources"
)

//go:embed packages.sh
var packagesScript string

// buildPackages runs packages.sh, unless the cache has its output, and returns the folder of debs.
func buildPackages(cache string) (string, error) {
	dir := filepath.Join(cache, fmt.Sprintf("debs-%.6x", sha256.Sum256([]byte(packagesScript))))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	fmt.Fprintln(os.Stderr, "Building the packages. This takes a minute or two, once.")
	root, err := lab.Boot(lab.Options{NoInit: true, NoSaltup: true})
	if err != nil {
		return "", err
	}
	defer root.Close()
	build := root.Command("sh", "-c", packagesScript, "packages.sh", lab.Latest, lab.OldLine)
	build.Stderr = os.Stderr
	debs, err := build.Output()
	if err != nil {
		return "", fmt.Errorf("building the packages: %w", err)
	}
	partial, err := os.MkdirTemp(cache, "disk")
	if err != nil {
		return "", err
	}
	unpack := exec.Command("tar", "-xC", partial)
	unpack.Stdin = bytes.NewReader(debs)
	if err := unpack.Run(); err != nil {
		return "", err
	}
	return dir, os.Rename(partial, dir)
}

// A manager has the bare commands of one package manager.
type manager struct {
	name      string
	format    lab.Format
	addSource string
	// install takes the release twice.
	install string
}

func managers() []manager {
	const key = "/etc/salt.asc"
	write := func(path string, content []byte) string {
		return fmt.Sprintf("curl -fsSo %s %s/api/security/keypair/SaltProjectKey/public\ncat >%s <<'END'\n%sEND\n",
			key, lab.Repo, path, content)
	}
	return []manager{
		{
			name: "apt", format: lab.Deb, addSource: write(sources.AptSource, sources.AptEntry(lab.Repo+"/saltproject-deb", key)),
			install: "apt-get update; DEBIAN_FRONTEND=noninteractive apt-get install -y salt-minion=%s salt-common=%s\n",
		},
		{
			name: "dnf", format: lab.RPM,
			addSource: write(sources.RPMSource, sources.RPMEntry(lab.Repo+"/saltproject-rpm", "file://"+key, "*")),
			install:   "dnf install -y salt-minion-%s salt-%s; systemctl enable --now salt-minion\n",
		},
	}
}

// packageJobs returns the jobs for each format that a folder of packages has. masterArchive is the onedir of their master.
func packageJobs(packages lab.Salt, masterArchive string) (all []job) {
	for _, m := range managers() {
		releases := packages.Releases(m.format)
		if len(releases) == 0 {
			continue
		}
		bare := func(release string) string { return setMaster + fmt.Sprintf(m.install, release, release) }
		saltup := func(release string) string { return installScript(release, "--method package") }
		newest, place := releases[0], place{packages: packages, flavour: m.format.Flavour()}
		all = append(all, job{
			name: "Package install with " + m.name + ", `--settle 0`", against: "bare", target: 0.9, place: place,
			bare: side{m.addSource, bare(newest) + oneImport()}, saltup: side{script: saltup(newest)},
		})
		place.masterArchive = masterArchive
		all = append(all, job{
			name: "From the command to the first ping, with " + m.name, against: "bare", place: place, clock: untilFirstPing,
			bare: side{m.addSource, bare(newest)}, saltup: side{script: saltup(newest)},
		})
		if older := slices.Delete(releases, 0, 1); len(older) > 0 {
			all = append(all, job{
				name: "Time without a minion in an upgrade with " + m.name, against: "bare", place: place, clock: withoutMinion,
				bare: side{m.addSource + bare(older[0]), bare(newest)}, saltup: side{saltup(older[0]), saltup(newest)},
			})
		}
	}
	return all
}
