package sources

import (
	"strings"
	"testing"
)

func TestZypperLockLeavesTheUsersOwn(t *testing.T) {
	const users = "type: package\nmatch_type: glob\ncase_sensitive: on\nsolvable_name: kernel*\n\n"
	held := WithZypperLock([]byte(strings.TrimSpace(users)), AfterLine(3006))
	if again := WithZypperLock(held, AfterLine(3006)); string(again) != string(held) || !strings.HasPrefix(string(held), users) {
		t.Errorf("first:\n%s\nthen:\n%s", held, again)
	}
	moved := string(WithZypperLock(append(held, users...), AfterLine(3008)))
	if strings.Count(moved, "version: ") != 1 || !strings.Contains(moved, "version: >= 3009\n") {
		t.Errorf("moved to 3008:\n%s", moved)
	}
	if rest := string(WithZypperLock([]byte(moved), "")); rest != users+users {
		t.Errorf("released:\n%s", rest)
	}
}
