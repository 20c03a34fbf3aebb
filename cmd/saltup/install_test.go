package main

import (
	"strings"
	"testing"
)

func TestAVariableHoldsSeveralRequirements(t *testing.T) {
	for list, want := range map[string]string{
		"a b": "a|b", "a,b, c": "a|b|c", "a>=1,<2,b": "a>=1,<2|b", "a[x,y],b": "a[x,y]|b", " ,a": "a",
	} {
		if got := strings.Join(splitRequirements(list), "|"); got != want {
			t.Errorf("%q gives %q, want %q", list, got, want)
		}
	}
}
