package lab

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const cgroupPrefix = "saltup-lab-"

func cgroupMount() (string, error) {
	out, _ := exec.Command("findmnt", "--noheadings", "--first-only", "--types", "cgroup2", "--output", "TARGET").Output()
	if mount := strings.TrimSpace(string(out)); mount != "" {
		return mount, nil
	}
	return "", errors.New("the lab needs a mounted cgroup2 file system for systemd, and findmnt found none")
}

// newCgroup makes the cgroup that a root's systemd takes for the whole tree.
func newCgroup() (string, error) {
	mount, err := cgroupMount()
	if err != nil {
		return "", err
	}
	sweepCgroups(mount)
	return os.MkdirTemp(mount, cgroupPrefix)
}

// sweepCgroups removes the empty cgroups that killed test runs left behind.
func sweepCgroups(mount string) {
	dirs, _ := filepath.Glob(filepath.Join(mount, cgroupPrefix+"*"))
	for _, dir := range dirs {
		events, _ := os.ReadFile(filepath.Join(dir, "cgroup.events"))
		info, err := os.Stat(dir)
		if err == nil && time.Since(info.ModTime()) > time.Hour && strings.Contains(string(events), "populated 0") {
			_ = removeDirs(dir) // Another run may be at it too.
		}
	}
}

// removeCgroup waits for the kernel, which lets go of killed processes a little later.
func removeCgroup(dir string) (err error) {
	if !poll(func() bool { err = removeDirs(dir); return err == nil }) {
		return fmt.Errorf("remove the root's cgroup: %w", err)
	}
	return nil
}

// removeDirs removes a tree of cgroups, whose files go with their directories.
func removeDirs(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if entry.IsDir() {
			err = errors.Join(err, removeDirs(filepath.Join(dir, entry.Name())))
		}
	}
	return errors.Join(err, os.Remove(dir))
}
