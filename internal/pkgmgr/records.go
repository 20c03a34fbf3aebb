package pkgmgr

import (
	"cmp"
	"context"
	"slices"
)

// State says how far a package manager got with a package.
type State string

// The states. Only dpkg records one that is not Whole.
const (
	Whole State = ""
	// HalfInstalled means that some of the files may be missing, or of another version.
	HalfInstalled State = "half installed"
	// Unpacked means that the files are there, and the package's script has not run.
	Unpacked State = "unpacked"
	// HalfConfigured means that the package's script has failed, or was stopped.
	HalfConfigured State = "half configured"
)

// Record is one entry of a package manager's database.
type Record struct {
	Name, Version string
	State         State
}

func (m manager) Records(ctx context.Context, names ...string) []Record {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return CheckName(name) != nil })
	if len(names) == 0 {
		return nil
	}
	// A manager may also answer for a package that only provides the name.
	records := slices.DeleteFunc(m.driver.records(ctx, names), func(r Record) bool { return !slices.Contains(names, r.Name) })
	slices.SortStableFunc(records, func(a, b Record) int { return cmp.Compare(a.Name, b.Name) })
	// One version may be installed for two kinds of CPU.
	return slices.Compact(records)
}

func (m manager) Busy() string { return fcntlHolder(m.h, m.driver.databaseLocks()...) }

// wholeRecords is for a manager whose database has no unfinished package.
func wholeRecords(versions map[string]string) (records []Record) {
	for name, version := range versions {
		records = append(records, Record{Name: name, Version: version})
	}
	return records
}
