package sources

import "testing"

func TestRepinningKeepsWhatTheUserAdded(t *testing.T) {
	const first = AptDevelopmentPin + "\n"
	pin := func(version string) string {
		return "# held\nPackage: salt-*\nPin: version " + version + "\nPin-Priority: 990\n" +
			"\n# mine\nPackage: salt-api\nPin: version 3006.1\nPin-Priority: -1\n"
	}
	for file, want := range map[string]string{
		"":                    first + "Package: salt-*\nPin: version 3008.*\nPin-Priority: 1001\n",
		pin("3006.9"):         first + pin("3008.*"),
		first + pin("3006.*"): first + pin("3008.*"),
	} {
		if got := string(UpdatedAptPin(file, "3008.*")); got != want {
			t.Errorf("%q became %q, want %q", file, got, want)
		}
	}
}
