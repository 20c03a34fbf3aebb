package logs

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

// emptyKey is what Salt 3008.2 logs for an empty minion.pem, without most of its frames.
const emptyKey = `[INFO    ] Starting up the Salt Minion
[CRITICAL] Unexpected error while connecting to 127.0.0.1
Traceback (most recent call last):
  File "/opt/saltstack/salt/lib/python3.14/site-packages/salt/crypt.py", line 345, in __init__
ValueError: Unable to load PEM file. MalformedFraming

During handling of the above exception, another exception occurred:

Traceback (most recent call last):
  File "/opt/saltstack/salt/lib/python3.14/site-packages/salt/crypt.py", line 347, in __init__
    raise InvalidKeyError("Encountered bad RSA private key")
salt.exceptions.InvalidKeyError: Encountered bad RSA private key
`

const traceback = "Traceback (most recent call last):\n  File \"/srv/a.py\", line 3, in f\n    g()\n"

func summarise(r Record) string {
	s := fmt.Sprintf("%s <%s>", r.Message, strings.TrimSpace(string(r.Cause.Kind)+" "+r.Cause.Path))
	if r.Finding != nil {
		s += fmt.Sprintf(" %s:%s", r.Finding.Kind, r.Finding.Subject)
	}
	if r.Fatal {
		s += " fatal"
	}
	if r.Recovered {
		s += " recovered"
	}
	return s
}

func TestReadDaemon(t *testing.T) {
	for name, c := range map[string]struct {
		log  string
		want []string
	}{
		"a healthy log": {log: "[INFO    ] Starting up\n[WARNING ] Something is deprecated\n" +
			"[DEBUG   ] Failed to import module x:\n" + traceback + "ImportError: No module named 'x'\n"},
		"an empty key": {emptyKey, []string{
			"salt.exceptions.InvalidKeyError: Encountered bad RSA private key <key-unusable> configuration:key fatal",
		}},
		"a key with its path": {"InvalidKeyError: Unable to read key: /pki/minion.pem; bad", []string{
			"InvalidKeyError: Unable to read key: /pki/minion.pem; bad <key-unusable /pki/minion.pem> configuration:/pki/minion.pem",
		}},
		"an exception that no rule knows": {traceback + "KeyError: 'rack'\nThe Salt Minion is shutdown.", []string{
			"KeyError: 'rack' <>",
		}},
		"an exception that the classifier knows": {"[INFO    ] Starting\n" + traceback + "ImportError: No module named 'zmq'", []string{
			"ImportError: No module named 'zmq' <absent-module>",
		}},
		"the linker on standard error": {"[INFO    ] Starting\nlibz.so.1: cannot open shared object file", []string{
			"libz.so.1: cannot open shared object file <absent-library>",
		}},
		"only the last line of a traceback": {"    g()\nValueError: 60s", []string{"ValueError: 60s <>"}},
		"a fatal error of no known cause": {"[ERROR   ] Proxy Minion failed to start:\n" + traceback + "OSError: odd", []string{
			"OSError: odd <fatal> fatal",
		}},
		"recovery": {
			"[ERROR   ] Odd\n[ERROR   ] The Salt Master has cached the public key for this node\n" +
				"[INFO    ] Minion is ready to receive requests!\n[ERROR   ] Odder\n[WARNING ] Minion received a SIGTERM. Exiting.",
			[]string{
				"Odd <> recovered",
				"The Salt Master has cached the public key for this node <key-pending> master-connection:pending key recovered",
				"Minion is ready to receive requests! <signed-in>", "Odder <>", "Minion received a SIGTERM. Exiting. <told-to-stop>",
			},
		},
		"a cause on a later line of the record": {
			"2026-03-04 09:12:31,004 [salt.crypt       :1  ][CRITICAL][812] The specified fingerprint:\r\naa:bb\r\n" +
				"Does not match the authenticating master's key:\r\ncc:dd",
			[]string{"The specified fingerprint: <master-fingerprint-wrong> master-connection:minion_master.pub"},
		},
		"a signature": {
			"[ERROR   ] Received signed public-key from master m but signature verification failed!\n[CRITICAL] Invalid master key",
			[]string{
				"Received signed public-key from master m but signature verification failed! <master-signature-unverified> " +
					"master-connection:master_sign.pub",
				"Invalid master key <master-not-trusted> master-connection:master_sign.pub",
			},
		},
		"what the caller knows": {"\x1b[31m[ERROR   ] Minion could not connect to Master\x1b[0m", []string{
			"Minion could not connect to Master <> master-connection:m1",
		}},
	} {
		var got []string
		for _, r := range ReadDaemon(strings.Split(c.log, "\n"), Daemon{Master: "m1"}) {
			got = append(got, summarise(r))
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestARecordHoldsNoPassword(t *testing.T) {
	records := ReadDaemon([]string{"OSError: no answer from https://me:hunter2@git.example.org/states"}, Daemon{})
	if len(records) != 1 || strings.Contains(fmt.Sprint(records[0], records[0].Exception), "hunter2") {
		t.Errorf("got %+v", records)
	}
}

func TestAMistakeInARuleIsFoundAtLoad(t *testing.T) {
	for rule, want := range map[string]string{
		"{note: a, match: some words, cause: key-lost}": `unknown cause "key-lost"`,
		"{note: a, match: some words, when: b}":         `the note "b"`,
		"{note: a, match: some words, rank: last}":      "unknown rank",
		"{note: a, match: some words, colour: red}":     "colour",
		"{note: a, match: some (words}":                 "missing closing",
		"{note: a, match: some words|or}":               "literal characters",
		"{kind: service, match: some words}":            "a summary",
	} {
		_, err := load(fstest.MapFS{"rules/a.yaml": {Data: []byte("- " + rule)}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", rule, err, want)
		}
	}
}

// BenchmarkLoad measures what the first call of ReadDaemon costs a process.
func BenchmarkLoad(b *testing.B) {
	for b.Loop() {
		if _, err := load(ruleFiles); err != nil {
			b.Fatal(err)
		}
	}
}
