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
	rounds       int
	only, onedir string
}

func main() {
	var o options
	flag.IntVar(&o.rounds, "rounds", 3, "how often to time each side")
	flag.StringVar(&o.only, "only", "", "measure only the rows whose name holds this `text`")
	flag.StringVar(&o.onedir, "onedir", "", "measure this `archive`, named salt-VERSION-onedir-linux-ARCH.tar.xz, and not the stand-in")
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
	row("Job", "Against", "At most", "saltup", "Without `xz`")
	row("---", "---", "---", "---", "---")
	if err := o.printTimes(cache, a); err != nil {
		return err
	}
	return o.printMemory(cache, a)
}

func (o options) wants(name string) bool {
	return strings.Contains(strings.ToLower(name), strings.ToLower(o.only))
}

func (o options) printTimes(cache string, a archives) error {
	for _, j := range jobs(a) {
		if !o.wants(j.name) {
			continue
		}
		medians, err := j.measure(cache, o.rounds)
		if err != nil {
			return err
		}
		ratio := func(took time.Duration) float64 { return took.Seconds() / medians[0].Seconds() }
		pureGo := ""
		if j.pureGo {
			pureGo = fmt.Sprintf("%.2f×", ratio(medians[2]))
		}
		row(j.name, fmt.Sprintf("%s, %.2f s", j.against, medians[0].Seconds()), fmt.Sprintf("%v×", j.target),
			fmt.Sprintf("%.2f×", ratio(medians[1]))+missed(ratio(medians[1]) > j.target), pureGo)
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
