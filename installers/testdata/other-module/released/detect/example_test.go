package detect_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"testing/fstest"

	"github.com/saltup/saltup/detect"
)

// An empty root describes the running machine. This one is an image.
func ExampleDetect() {
	root, err := os.MkdirTemp("", "image")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(root)
	if err := os.CopyFS(root, fstest.MapFS{"etc/os-release": {Data: []byte("ID=manjaro\nID_LIKE=arch\n")}}); err != nil {
		log.Fatal(err)
	}

	platform, err := detect.Detect(context.Background(), root)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(platform.ID, platform.Family, platform.PackageManager)
	// Output: manjaro arch pacman
}
