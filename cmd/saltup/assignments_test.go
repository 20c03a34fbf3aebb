package main

import (
	"slices"
	"strings"
	"testing"
)

func TestAVariableHoldsSeveralAssignments(t *testing.T) {
	for list, want := range map[string][]string{
		"a=1  master:b=2":                {"a=1", "master:b=2"},
		"a=[x, y=1] b='c d=e' f=it's g=": {"a=[x, y=1]", "b='c d=e'", "f=it's", "g="},
		"dn=cn=x,dc=y and more":          {"dn=cn=x,dc=y and more"},
		"a=1 b=2\r\n\r\n c=3":            {"a=1 b=2", "c=3"},
	} {
		if got := splitAssignments(list); !slices.Equal(got, want) {
			t.Errorf("%q gives %q, want %q", list, got, want)
		}
	}
}

func TestARepeatedCommandLineHidesSecrets(t *testing.T) {
	got := strings.Join(withoutSecrets(strings.Fields("saltup --set master:db.pass=a --grain=token=b --set log_level=info")), " ")
	if want := "saltup --set master:db.pass=xxxxx --grain=token=xxxxx --set log_level=info"; got != want {
		t.Errorf("got %s", got)
	}
}
