package versions

import "testing"

func TestComparisons(t *testing.T) {
	for _, c := range []struct {
		version, limit string
		atLeast, below bool
	}{
		{"3.10", "3.9", true, false},
		{"3.9.18", "3.10", false, true},
		{"1.26.5+dfsg", "1.26.5", true, false},
		{"2.0rc1", "2", true, false},
		{"v2", "2.0.0", true, false},
		{"", "1", false, false},
		{"unknown", "1", false, false},
	} {
		if AtLeast(c.version, c.limit) != c.atLeast || Below(c.version, c.limit) != c.below {
			t.Errorf("%q against %q: want at least %v, below %v", c.version, c.limit, c.atLeast, c.below)
		}
	}
}

func TestMinor(t *testing.T) {
	for version, want := range map[string]string{"3.11.2": "3.11", "3.11": "3.11", "3": "", "": ""} {
		if got := Minor(version); got != want {
			t.Errorf("%q: got %q, want %q", version, got, want)
		}
	}
}
