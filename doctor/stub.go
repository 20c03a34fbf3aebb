package doctor

import (
	"context"
	"os"
)

type verdict struct{}

func currentUID() int { return os.Geteuid() }

func picture(context.Context, *facts, []fault) (*Program, []Interpreter) { return nil, []Interpreter{} }
