package salt

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestVersionsAreOrderedByNumber(t *testing.T) {
	names := []string{
		"2018.3.0", "2018.3.10", "3006.9", "3008.0rc2", "3008.0rc10",
		"3008.0", "3008.1", "3008.1-1", "3008.9", "3008.10", "3009.0rc1",
	}
	for i := 1; i < len(names); i++ {
		if a, b := LooseVersion(names[i-1]), LooseVersion(names[i]); a.Compare(b) >= 0 || b.Compare(a) <= 0 || b.String() != names[i] {
			t.Errorf("%s is not below %s", a, b)
		}
	}
}

func TestPackagesSpellVersionsTheirOwnWay(t *testing.T) {
	for given, want := range map[string]string{
		"1:3004.1+dfsg-2": "3004.1", "3008.0~rc4": "3008.0rc4", "3008.2-0": "3008.2", "3008.5_1,1": "3008.5",
		"v3006.0": "3006.0", "1.2": "", "": "",
	} {
		if got := LooseVersion(given).String(); got != want {
			t.Errorf("%q gives %q, want %q", given, got, want)
		}
	}
	if slices.ContainsFunc([]string{"3008.1.2", "3008.", "3008.1;ls", "../3008.1", "3008.1-"}, func(s string) bool {
		_, err := ParseVersion(s)
		return err == nil
	}) {
		t.Error("a malformed release was accepted")
	}
}

func TestAVersionComesBackFromItsName(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		small := rapid.IntRange(0, 40)
		v := Version{
			Line: 3000 + small.Draw(t, "line"), Minor: small.Draw(t, "minor"),
			Candidate: small.Draw(t, "rc"), Rebuild: small.Draw(t, "rebuild"),
		}
		if got, err := ParseVersion(v.String()); err != nil || got != v {
			t.Fatalf("%s gives %+v, %v", v, got, err)
		}
	})
}

func FuzzParseVersion(f *testing.F) {
	f.Add("3008.0rc1-2")
	f.Fuzz(func(t *testing.T, s string) {
		if v := LooseVersion(s); LooseVersion(v.String()) != v {
			t.Errorf("%q gives %+v, which does not come back from its name", s, v)
		}
	})
}

func TestBuildsThatAreNotSaltsReleases(t *testing.T) {
	for version, want := range map[string]struct {
		release                   string
		development, distribution bool
	}{
		"3008.10+205.g46fc3b1fb4":   {"3008.10", true, false},
		"3008.10+205.g46fc3b1fb4-0": {"3008.10", true, false},
		"3003.1-205-g46fc3b1":       {"3003.1", true, false},
		"1:3004.1+dfsg-2":           {"3004.1", false, true},
		"3006.4-1.fc43":             {"3006.4", false, true},
		"3005.4-2.el9_3":            {"3005.4", false, true},
		"3006.4-1ubuntu2":           {"3006.4", false, true},
		"3008.1-1":                  {"3008.1-1", false, false},
		"3009.0~rc1-0":              {"3009.0rc1", false, false},

		"3008.1-1-onedir-linux-x86_64.tar.xz": {"3008.1-1", false, false},
	} {
		if LooseVersion(version).String() != want.release || IsDevelopmentBuild(version) != want.development ||
			IsDistributionBuild(version) != want.distribution {
			t.Errorf("%s gives %s, %t, %t; want %+v",
				version, LooseVersion(version), IsDevelopmentBuild(version), IsDistributionBuild(version), want)
		}
	}
}
