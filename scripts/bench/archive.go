package main

import (
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/saltup/saltup/internal/lab"
)

//go:embed archive.sh
var archiveScript string

// dictionary is the size of the dictionary in xz's default preset. Every archive here is built with that size.
const dictionary = 8 << 20

// archives are the paths of the onedirs to measure.
type archives struct {
	// oneBlock is compressed as xz 5.4 does by default, and manyBlocks as xz 5.6 does. tenfold is ten times as large.
	oneBlock, manyBlocks, tenfold string
}

func buildArchives(cache string) (a archives, err error) {
	if a.oneBlock, err = buildArchive(cache, "1", "-T1"); err != nil {
		return a, err
	}
	if a.manyBlocks, err = buildArchive(cache, "1", "-T2"); err != nil {
		return a, err
	}
	// The large archive uses xz's fastest preset, but keeps the default dictionary so that its blocks have the usual
	// size.
	a.tenfold, err = buildArchive(cache, "10", "-T2", fmt.Sprintf("--lzma2=preset=0,dict=%d", dictionary))
	return a, err
}

// buildArchive runs archive.sh, unless the cache has its output.
func buildArchive(cache string, args ...string) (string, error) {
	cpu := map[string]string{"amd64": "x86_64", "arm64": "arm64"}[runtime.GOARCH]
	key := sha256.Sum256([]byte(archiveScript + strings.Join(args, " ")))
	path := filepath.Join(cache, fmt.Sprintf("%x", key[:6]), "salt-"+lab.Latest+"-onedir-linux-"+cpu+".tar.xz")
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	fmt.Fprintln(os.Stderr, "Building an archive. This takes a minute or two, once.")
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	root, err := lab.Boot(lab.Options{NoInit: true, NoSaltup: true})
	if err != nil {
		return "", err
	}
	defer root.Close()
	partial, err := os.Create(path + ".partial")
	if err != nil {
		return "", err
	}
	build := root.Command(append([]string{"sh", "-c", archiveScript, "archive.sh", lab.Latest}, args...)...)
	build.Stdout, build.Stderr = partial, os.Stderr
	if err := errors.Join(build.Run(), partial.Close()); err != nil {
		return "", fmt.Errorf("building an archive: %w", err)
	}
	return path, os.Rename(partial.Name(), path)
}
