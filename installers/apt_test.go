package installers

import "testing"

func TestRepinningKeepsWhatTheUserAdded(t *testing.T) {
	const other = "\n# mine\nPackage: salt-api\nPin: version 3006.1\nPin-Priority: -1\n"
	for file, want := range map[string]string{
		"": "Package: salt-*\nPin: version 3008.*\nPin-Priority: 1001\n",
		"# held\nPackage: salt-*\nPin: version 3006.9\nPin-Priority: 990\n" + other: "# held\nPackage: salt-*\nPin: version 3008.*\nPin-Priority: 990\n" + other,
	} {
		if got := string(repinned(file, "3008.*")); got != want {
			t.Errorf("%q became %q, want %q", file, got, want)
		}
	}
}
