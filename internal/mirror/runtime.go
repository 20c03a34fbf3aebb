package mirror

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/saltup/saltup/internal/repo"
	"github.com/saltup/saltup/internal/wheels"
)

// saltRuntime is the Python that a build of Salt brings. It is read from the build itself, since a line of Salt moves
// to a newer Python from time to time.
type saltRuntime struct {
	// Python is its version. It lacks the patch level when the build has no header files.
	Python string `json:"python"`
	// Bundled are the distributions that come with it, Salt among them.
	Bundled []wheels.Metadata `json:"bundled"`
	// Relenv is set when it has relenv's runtime, which makes salt-pip take the bundled libraries for installed.
	Relenv bool `json:"relenv"`
}

var (
	sitePackage = regexp.MustCompile(`(?:^|/)salt/lib/python(3\.\d+)/site-packages/([^/]+)/([^/]+)$`)
	patchLevel  = regexp.MustCompile(`#define\s+PY_VERSION\s+"(3\.\d+\.\d+)`)
)

// runtimeOf returns the Python of a build that the mirror holds. Reading an archive takes seconds, so the answer is
// kept under the archive's digest.
func (j *Job) runtimeOf(ctx context.Context, b repo.Build, notify func(string)) (*saltRuntime, error) {
	archive := b.Files[0]
	if rt := j.runtimes[archive]; rt != nil {
		return rt, nil
	}
	kept := j.folder.name(runtimesPath + "/" + strings.NewReplacer(":", "-", "/", "-").Replace(archive.Digest) + ".json")
	rt := &saltRuntime{}
	if data, err := os.ReadFile(kept); err != nil || json.Unmarshal(data, rt) != nil || rt.Python == "" {
		notify("Reading which Python " + path.Base(archive.Path) + " has")
		if rt, err = readRuntime(ctx, b.Kind, j.folder.name(archive.Path)); err != nil {
			return nil, fmt.Errorf("cannot tell which Python %s has, and so which wheels fit it: %w", path.Base(archive.Path), err)
		}
		if data, _ := json.Marshal(rt); !j.req.DryRun {
			_ = writeFile(kept, data) // Without it, the next run only reads the archive again.
		}
	}
	j.runtimes[archive] = rt
	return rt, nil
}

func readRuntime(ctx context.Context, kind repo.Kind, name string) (*saltRuntime, error) {
	archive, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	rt, wholeVersion := &saltRuntime{}, ""
	err = walkArchive(kind, archive, func(name string, content io.Reader) error {
		read := func() []byte {
			// A fault in the archive shows again when the walk goes on.
			data, _ := io.ReadAll(io.LimitReader(content, wheels.MaxMetadata))
			return data
		}
		if path.Base(name) == "patchlevel.h" && strings.Contains(name, "salt/include/python3") {
			if m := patchLevel.FindSubmatch(read()); m != nil {
				wholeVersion = string(m[1])
			}
		} else if m := sitePackage.FindStringSubmatch(name); m != nil {
			rt.Python = m[1]
			rt.Relenv = rt.Relenv || (m[2] == "relenv" && m[3] == "runtime.py")
			if strings.HasSuffix(name, ".dist-info/METADATA") || strings.HasSuffix(name, ".egg-info/PKG-INFO") {
				rt.Bundled = append(rt.Bundled, wheels.ParseMetadata(read()))
			}
		}
		return context.Cause(ctx)
	})
	if err == nil && rt.Python == "" {
		err = errors.New("it has no salt/lib/python3.X/site-packages")
	}
	if strings.HasPrefix(wholeVersion, rt.Python+".") {
		rt.Python = wholeVersion
	}
	slices.SortFunc(rt.Bundled, func(a, b wheels.Metadata) int { return strings.Compare(a.Project, b.Project) })
	return rt, err
}

// pipSeesBundled reports whether salt-pip leaves out a library that the build bundles. relenv has made it do so since
// 0.12.3, which came with Salt 3006.1. Before that, salt-pip fetched every dependency again.
func (rt *saltRuntime) pipSeesBundled(b repo.Build) bool {
	return rt.Relenv && (b.Release().Line != 3006 || b.Release().Minor > 0)
}
