// Command bench times saltup against the bare commands that do the same work, in
// the lab, and prints the ratios as a Markdown table. docs/performance.md has the method.
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/saltup/saltup/internal/lab"
)

const memoryTarget = 64e6

type options struct {
	rounds                 int
	only, onedir, packages string
}

func main() {
	var o options
	flag.IntVar(&o.rounds, "rounds", 3, "how often to time each side")
	flag.StringVar(&o.only, "only", "", "measure only the rows whose name holds this `text`")
	flag.StringVar(&o.onedir, "onedir", "", "measure this `archive`, named salt-VERSION-onedir-linux-ARCH.tar.xz, and not the stand-in")
	flag.StringVar(&o.packages, "packages", "", "measure the debs and rpms in this `folder`, and not the stand-in's")
	flag.Parse()
	if o.rounds < 1 || flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	if err := o.run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (o options) run() error {
	if err := lab.Available(); err != nil {
		return err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	cache = filepath.Join(cache, "saltup-bench")
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return err
	}
	// An interrupted benchmark leaves its machine's disk behind, so remove any such disks.
	stale, _ := filepath.Glob(filepath.Join(cache, "disk*"))
	for _, disk := range stale {
		if err := os.RemoveAll(disk); err != nil {
			return err
		}
	}
	a := archives{oneBlock: o.onedir}
	if o.onedir == "" {
		if a, err = buildArchives(cache); err != nil {
			return err
		}
	}
	if o.packages == "" {
		if o.packages, err = buildPackages(cache); err != nil {
			return err
		}
	}
	packages, err := lab.SaltIn(o.packages)
	if err != nil {
		return err
	}
	row("Job", "Against", "At most", "saltup", "Without `xz`")
	row("---", "---", "---", "---", "---")
	if err := o.printTimes(cache, jobs(a, packages)); err != nil {
		return err
	}
	return o.printMemory(cache, a)
}

func (o options) wants(name string) bool {
	return strings.Contains(strings.ToLower(name), strings.ToLower(o.only))
}

func (o options) printTimes(cache string, jobs []job) error {
	for _, j := range jobs {
		if !o.wants(j.name) {
			continue
		}
		medians, err := j.measure(cache, o.rounds)
		if err != nil {
			return err
		}
		ratio := func(took time.Duration, target float64) string {
			ratio := took.Seconds() / medians[0].Seconds()
			return fmt.Sprintf("%.2f×", ratio) + missed(target > 0 && ratio > target)
		}
		var target, pureGo string
		if j.target > 0 {
			target = fmt.Sprintf("%v×", j.target)
		}
		if j.pureGo {
			pureGo = ratio(medians[2], j.pureGoTarget)
		}
		row(j.name, fmt.Sprintf("%s, %.2f s", j.against, medians[0].Seconds()), target, ratio(medians[1], j.target), pureGo)
	}
	return nil
}

func (o options) printMemory(cache string, a archives) error {
	for _, c := range []struct{ name, archive string }{
		{"Peak memory beyond xz's dictionary", a.oneBlock},
		{"Peak memory, several xz blocks", a.manyBlocks},
		{"Peak memory, several xz blocks, ten times the size", a.tenfold},
	} {
		if c.archive == "" || !o.wants(c.name) {
			continue
		}
		withXZ, err := peakMemory(cache, c.archive, "")
		if err != nil {
			return err
		}
		pureGo, err := peakMemory(cache, c.archive, withoutXZ)
		if err != nil {
			return err
		}
		row(c.name, "", megabytes(memoryTarget), megabytes(withXZ)+missed(withXZ > memoryTarget), megabytes(pureGo))
	}
	return nil
}

func megabytes(n int64) string { return fmt.Sprintf("%.0f MB", float64(n)/1e6) }

func missed(over bool) string {
	if over {
		return " (missed)"
	}
	return ""
}

func row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }
