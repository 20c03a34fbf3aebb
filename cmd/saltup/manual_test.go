package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestRoffKeepsTextAsText(t *testing.T) {
	if got, want := roff(".so x\n'a' \\n\n.b -c"), "\\&.so x\n\\(aqa\\(aq \\en\n\\&.b \\-c\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEveryCommandHasExamples(t *testing.T) {
	for _, c := range documented(newApp().rootCommand()) {
		if !strings.Contains(c.Example, c.CommandPath()) {
			t.Errorf("%s --help has no example", c.CommandPath())
		}
	}
}

// A command that install.sh does not know would go to bootstrap.
func TestInstallScriptKnowsEveryCommand(t *testing.T) {
	script, err := os.ReadFile("../../scripts/install.sh")
	if err != nil {
		t.Fatal(err)
	}
	known := strings.Split(string(regexp.MustCompile(`bootstrap( \| \w+)+`).Find(script)), " | ")
	root := newApp().rootCommand()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, c := range root.Commands() {
		for _, name := range append([]string{c.Name()}, c.Aliases...) {
			if !slices.Contains(known, name) {
				t.Errorf("scripts/install.sh lacks %s", name)
			}
		}
	}
}
