// Command unmoor-gcf serves the Cloud Run function on $HOST and $PORT, for a
// container of your own. A build from the source zip gets Google's main instead.
package main

import (
	"cmp"
	"log"
	"os"

	"github.com/GoogleCloudPlatform/functions-framework-go/funcframework"
)

func main() {
	// Without a target, the framework serves the function below its name and not at the root.
	if err := os.Setenv("FUNCTION_TARGET", entryPoint); err != nil {
		log.Fatal(err)
	}
	log.Fatal(funcframework.StartHostPort(os.Getenv("HOST"), cmp.Or(os.Getenv("PORT"), "8080")))
}
