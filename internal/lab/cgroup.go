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
	return os.MkdirTemp(mount, "saltup-lab-")
}

// removeCgroup waits for the kernel, which lets go of killed processes a little later.
func removeCgroup(dir string) (err error) {
	if !poll(time.Minute, func() bool { err = removeDirs(dir); return err == nil }) {
		return fmt.Errorf("remove the root's cgroup: %w", err)
	}
	return nil
}

// removeDirs removes a tree of cgroups, whose files go with their directories.
func removeDirs(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			err = errors.Join(err, removeDirs(filepath.Join(dir, entry.Name())))
		}
	}
	return errors.Join(err, os.Remove(dir))
}
