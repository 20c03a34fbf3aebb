package lab

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

var saltupBinary = sync.OnceValues(buildSaltup)

// buildSaltup returns the program, built from the checkout that we run in.
func buildSaltup() ([]byte, error) {
	out, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return nil, fmt.Errorf("find saltup's source (run the lab in a checkout, with go on PATH): %w", err)
	}
	module := strings.TrimSpace(string(out))
	if err := watchSources(module); err != nil {
		return nil, err
	}
	dir, err := cacheDir()
	if err != nil {
		return nil, err
	}
	// A lasting path lets the go command skip the link when nothing has changed.
	path := filepath.Join(dir, fmt.Sprintf("saltup-%.6x", sha256.Sum256(out)))
	unlock, err := lock(path)
	if err != nil {
		return nil, err
	}
	defer unlock()
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-w", "-o", path, "./cmd/saltup")
	build.Dir, build.Env = module, append(os.Environ(), "CGO_ENABLED=0")
	if err := runOnHost(build); err != nil {
		return nil, fmt.Errorf("build saltup: %w", err)
	}
	return os.ReadFile(path)
}

// watchSources lists every directory of the module. The go command notes that,
// and so does not reuse a test's result after the program has changed.
func watchSources(module string) error {
	return filepath.WalkDir(module, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		return err
	})
}
