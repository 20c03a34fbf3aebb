package main

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/saltup/saltup/installers"
	"github.com/saltup/saltup/internal/bootstrap"
)

func TestEveryFieldThatTheLibraryNamesHasAFlag(t *testing.T) {
	names, found := installFlagNames(), 0
	maps.Copy(names, bootstrap.OptionNames())
	field := regexp.MustCompile(`"[^"]*?\b((?:Request|Removal|File)\.[A-Z]\w*)`)
	for _, dir := range []string{"installers", "internal/saltpip", "internal/repo"} {
		files, _ := filepath.Glob("../../" + dir + "/*.go")
		for _, file := range files {
			data, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			for line := range strings.Lines(string(data)) {
				if m := field.FindStringSubmatch(line); m != nil && !strings.HasSuffix(file, "_test.go") {
					if found++; names[m[1]] == "" {
						t.Errorf("%s names %s, for which the command has no word", file, m[1])
					}
				}
			}
		}
	}
	if found == 0 {
		t.Error("no message names a field")
	}
}

func TestAUsersQuotedTextIsNotReworded(t *testing.T) {
	got := installFlagNames().inError(installers.Request{ID: "Request.ID/"}.Validate()).Error()
	if !strings.HasPrefix(got, `--id "Request.ID/" cannot`) {
		t.Errorf("got %s", got)
	}
}
