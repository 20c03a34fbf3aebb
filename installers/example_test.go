package installers_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/saltup/saltup/installers"
)

// This configures an image, which needs neither root nor a network. Without Root
// and ConfigOnly, the same calls install Salt on the running machine.
func ExampleInstall() {
	ctx := context.Background()
	image, err := os.MkdirTemp("", "image")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(image)

	change, err := installers.Install(ctx, installers.Request{Master: "salt.example.org", Root: image, ConfigOnly: true})
	if err != nil {
		log.Fatal(err)
	}
	preview := change.Plan.Preview(ctx)
	result, err := change.Plan.Apply(ctx, func(e installers.Event) {
		if e.Status != "" {
			fmt.Printf("%s: %s\n", e.Status, preview.Steps[e.Step].Title)
		}
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("changed:", result.Changed)
	// Output:
	// running: Set the minion's master to salt.example.org
	// done: Set the minion's master to salt.example.org
	// changed: true
}

func ExampleRequest_Validate() {
	fmt.Println(installers.Request{Method: "package", From: "salt.tar.xz"}.Validate())
	// Output: Request.From goes with the onedir method, not with package: leave one of them out
}
