package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// peakMemory installs an archive, and returns the peak memory of saltup and its xz processes together, minus the size
// of one xz dictionary. Salt's Python is not counted.
func peakMemory(cache, archive, prefix string) (peak int64, err error) {
	m, err := boot(cache, place{archive: archive})
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, m.close()) }()
	var output bytes.Buffer
	install := m.Command("sh", "-c", prefix+onedirScript(archive))
	install.Stdout, install.Stderr = &output, &output
	if err := install.Start(); err != nil {
		return 0, err
	}
	done := make(chan error)
	go func() { done <- install.Wait() }()
	for {
		select {
		case err := <-done:
			if err != nil {
				return 0, fmt.Errorf("%w\n%s", err, &output)
			}
			return peak - dictionary, nil
		case <-time.After(10 * time.Millisecond):
			peak = max(peak, highWater(fmt.Sprint(install.Process.Pid), false))
		}
	}
}

// highWater adds up the peak memory (VmHWM) of every saltup and xz among a process and its descendants.
func highWater(pid string, underSaltup bool) (total int64) {
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	var name string
	_, _ = fmt.Sscanf(string(status), "Name: %s", &name)
	// Between fork and exec, a child has saltup's name and shares its memory, so it must not be counted again.
	if _, mark, found := strings.Cut(string(status), "VmHWM:"); found && (name == "xz" || (name == "saltup" && !underSaltup)) {
		_, _ = fmt.Sscan(mark, &total)
		total <<= 10
	}
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			total += highWater(child, underSaltup || name == "saltup")
		}
	}
	return total
}
