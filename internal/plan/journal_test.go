package plan

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestStateThatCannotBeTrustedIsReportedAndLeftAlone(t *testing.T) {
	for _, c := range []struct{ path, content, want string }{
		{journalPath, ``, "damaged"},
		{journalPath, `{"format":1,"state":"runn`, "damaged"},
		{journalPath, `{"format":1,"state":"running"}`, "damaged"},
		{journalPath, `{"format":1,"state":"undoing","receipt":{},"records":[{"kind":"tree","path":"/opt/x","old":"/"}]}`, "damaged"},
		{journalPath, `{"format":1,"state":"undoing","receipt":{},"records":[{"kind":"wipe","path":"/opt"}]}`, "damaged"},
		{journalPath, `{"format":2}`, "newer saltup"},
		{receiptPath, `[]`, "damaged"},
		{receiptPath, `{}`, "damaged"},
		{receiptPath, `{"format":1,"trees":["../x"]}`, "damaged"},
		{receiptPath, `{"format":99,"files":7}`, "newer saltup"},
	} {
		m := newMachine(t, map[string]string{c.path: c.content})
		_, err := m.apply(write("/a", "a"))
		if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), c.path) {
			t.Errorf("%s: got %v, want %q", c.content, err, c.want)
		}
		if now, _ := m.ReadFile(c.path); string(now) != c.content || m.Exists("/a") {
			t.Errorf("%s: the machine was changed", c.content)
		}
	}
}

// testdata/format1 is what the first release stored. Every later one must open it.
func TestFormat1OpensWhole(t *testing.T) {
	m := newMachine(t, map[string]string{"/etc/a": "new", "/etc/.a.saltup-old": "old"})
	for _, path := range []string{receiptPath, journalPath} {
		data, err := os.ReadFile("testdata/format1" + strings.TrimPrefix(path, StateDir))
		if err != nil {
			t.Fatal(err)
		}
		m.write(path, string(data))
	}
	stored, _ := m.ReadFile(receiptPath)
	if receipt, err := readStoredReceipt(m.Host); err != nil || string(receipt.encode()) != string(stored) {
		t.Errorf("the receipt does not come back as it was: %v", err)
	}
	if _, err := m.apply(failing()); err == nil || strings.Join(m.ran, ",") != "stop,restart" {
		t.Errorf("got %v, and ran %q", err, m.ran)
	}
	m.want(map[string]string{"/etc/a": "old"})
}

// checkJournal holds for any input: what is accepted names only clean absolute
// paths, and is accepted again once saved.
func checkJournal(t interface{ Fatalf(string, ...any) }, data []byte) {
	j, err := parseJournal(data)
	if err != nil {
		return
	}
	for _, r := range j.Records {
		if len(r.Args) == 0 && (!strings.HasPrefix(r.Path, "/") || r.Path == "/") {
			t.Fatalf("accepted the path %q", r.Path)
		}
	}
	saved, _ := json.Marshal(j)
	if _, err := parseJournal(saved); err != nil {
		t.Fatalf("%s is refused once saved: %v", data, err)
	}
}

func TestAJournalWithAnyByteChangedIsSafe(t *testing.T) {
	whole, _ := os.ReadFile("testdata/format1/journal.json")
	rapid.Check(t, func(t *rapid.T) {
		data := []byte(string(whole))
		data[rapid.IntRange(0, len(data)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "byte")
		checkJournal(t, data)
	})
}

func FuzzJournal(f *testing.F) {
	whole, _ := os.ReadFile("testdata/format1/journal.json")
	f.Add(whole)
	f.Fuzz(func(t *testing.T, data []byte) { checkJournal(t, data) })
}
