package saltconf

import (
	"slices"
	"testing"
)

func TestTheTablesOfSettingsAgree(t *testing.T) {
	for _, row := range tableRows(optionsTSV) {
		for _, declared := range cell[Type](row[1]) {
			if len(row) != 4 || declared.Phrase() == "" {
				t.Errorf("options.tsv has the row %q", row)
			}
		}
	}
	for _, row := range tableRows(breaksTSV) {
		option, _ := OptionNamed(row[1])
		if len(row) != 4 || option.Name == "" {
			t.Errorf("breaks.tsv has the row %q", row)
		}
		for _, breaking := range cell[Type](row[2]) {
			// A port is declared as text for the sake of digits in quotes.
			if breaking.Phrase() == "" || (slices.Contains(option.Types, breaking) && !option.IsNumeric()) {
				t.Errorf("%s is said to break on the type %q, and is declared as %q", row[1], breaking, option.Types)
			}
		}
	}
}

// Each of these was put into the configuration of a real minion of 3008.2, which then got a test.ping.
func TestOnlyWhatStopsARealMinionIsSaidToStopIt(t *testing.T) {
	for line, answered := range map[string]bool{
		`auth_timeout: "60"`: false, "recon_max: 10s": false, "ping_interval: 5m": false, "publish_port: default": false,
		"grains:": false, "grains: web": false, "schedule: [a]": false, "log_level: [info]": false, "fileserver_backend:": false,
		"auth_timeout:": true, "auth_tries: seven": true, "loop_interval: 1s": true, `master_port: "4506"`: true, "keysize: 2k": true,
		"beacons: [a]": true, "module_dirs: /srv/m": true, "disable_modules: foo": true, "providers: [a]": true, "engines: foo": true,
	} {
		root, err := Parse("minion", []byte(line))
		if err != nil {
			t.Fatal(err)
		}
		pair := Pairs(root)[0]
		option, _ := OptionNamed(pair.Key)
		if harm, _ := option.Judge("minion", Value(pair.Value)); (harm == Stops) == answered {
			t.Errorf("%s: got the harm %d", line, harm)
		}
	}
}
