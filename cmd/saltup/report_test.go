package main

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/saltup/saltup/doctor"
)

// checkIgnoreList holds --ignore to what the sudo command relies on: written out
// and read again, it accepts the same findings.
func checkIgnoreList(t rapid.TB, value string) {
	var first, second ignoreList
	if first.Set(value) != nil {
		return
	}
	if err := second.Set(first.String()); err != nil || len(second) != len(first) {
		t.Fatalf("%q was written as %q, which reads as %v (%v)", value, first.String(), second, err)
	}
	for _, f := range first {
		if !slices.Contains(doctor.Kinds(), f.Kind) || !second.accepts(f) {
			t.Fatalf("%q loses %+v", value, f)
		}
	}
}

func TestIgnoreListReadsBackWhatItWrites(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"service", "Permissions:", "service:", ",", ":", " ", "a"})
	rapid.Check(t, func(t *rapid.T) { checkIgnoreList(t, strings.Join(rapid.SliceOfN(pieces, 1, 6).Draw(t, "pieces"), "")) })
}

func FuzzIgnoreList(f *testing.F) {
	f.Add("missing-module:zmq,service")
	f.Add("permissions:/srv/a,b: c")
	f.Fuzz(func(t *testing.T, value string) { checkIgnoreList(t, value) })
}
