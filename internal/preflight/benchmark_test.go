package preflight

import (
	"fmt"
	"runtime"
	"runtime/metrics"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/saltup/saltup/internal/host"
)

// benchmarkState is repeated four times in each file, which gives 2 KB with 24 uses. A third of those are of removed modules.
const benchmarkState = `{% set site = salt['pillar.get']('sites:NAME', {}) %}
{% for user, options in site.get('users', {}).items() %}
NAME user {{ user }}:
  mysql_user.present:
    - name: {{ user }}
    - password: {{ salt['vault.read_secret'](options.path) }}
    - require:
      - pkg: NAME
{% endfor %}
NAME:
  pkg.installed:
    - pkgs: [nginx, curl]
  file.managed:
    - name: /etc/NAME.conf
    - contents: |
        listen {{ site.port }};
  service:
    - running
    - enable: true
`

// BenchmarkPreflight judges trees of 1,000 and of 10,000 files in turn. It reports the CPU time a file of the larger
// as a ratio to that of the smaller, which is 1 for linear work, and all the memory that the Go runtime has taken.
func BenchmarkPreflight(b *testing.B) {
	const small, large = 1_000, 10_000
	h := machineWith(b, "")
	for i := range large {
		var source strings.Builder
		for j := range 4 {
			source.WriteString(strings.ReplaceAll(benchmarkState, "NAME", fmt.Sprintf("app%d_%d", i, j)))
		}
		write(b, h, fmt.Sprintf("%d/%d/app%d.sls", i/small, i/20, i), []byte(source.String()))
	}
	cpuTime := func(dir string, files int) time.Duration {
		runtime.GC()
		var before, after unix.Rusage
		_ = unix.Getrusage(unix.RUSAGE_SELF, &before)
		if report := run(b, request(b, &host.Host{}, "3008", dir)); report.Files < files || report.Uses < 24*files {
			b.Fatalf("read %d files with %d uses, of %d files", report.Files, report.Uses, files)
		}
		_ = unix.Getrusage(unix.RUSAGE_SELF, &after)
		return time.Duration(after.Utime.Nano() + after.Stime.Nano() - before.Utime.Nano() - before.Stime.Nano())
	}
	var smallTime, largeTime time.Duration
	for b.Loop() {
		smallTime += cpuTime(h.Root+"/0", small)
		largeTime += cpuTime(h.Root, large)
	}
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}}
	metrics.Read(memory)
	megabytes := float64(memory[0].Value.Uint64()) / 1e6
	b.ReportMetric(float64(largeTime/large)/float64(smallTime/small), "ratio")
	b.ReportMetric(float64(largeTime.Microseconds())/float64(b.N*large), "cpu-µs/file")
	b.ReportMetric(megabytes, "MB")
	if megabytes > 64 {
		b.Errorf("took %.0f MB, and the limit is 64", megabytes)
	}
}
