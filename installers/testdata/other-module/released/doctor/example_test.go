package doctor_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/saltup/saltup/doctor"
	"github.com/saltup/saltup/installers"
)

// The program here was written for a Python that has since been removed.
func ExampleDiagnose() {
	dir, err := os.MkdirTemp("", "bin")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	program := filepath.Join(dir, "backup")
	if err := os.WriteFile(program, []byte("#!/opt/gone/bin/python3.6\nimport sys\n"), 0o755); err != nil {
		log.Fatal(err)
	}

	report, err := doctor.Diagnose(context.Background(), doctor.Options{Program: program, ImportsOnly: true})
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range report.Findings {
		fmt.Println(f.Severity, f.Kind, filepath.Base(f.Subject))
	}
	// Output: error interpreter-mismatch backup
}

// This is `saltup doctor --fix --yes`. It needs root.
func ExampleRepair() {
	diagnose := func(ctx context.Context) (doctor.Report, error) {
		return doctor.Diagnose(ctx, doctor.Options{Reinstall: installers.Rebuild})
	}
	apply := func(ctx context.Context, p doctor.Plan) (ran bool, err error) {
		_, err = p.Apply(ctx, func(e doctor.Event) {
			if e.Notice != "" {
				fmt.Println(e.Notice)
			}
		})
		return true, err
	}

	report, err := diagnose(context.Background())
	if err == nil {
		report, err = doctor.Repair(context.Background(), report, diagnose, apply)
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(report.Findings), "findings are left")
}
