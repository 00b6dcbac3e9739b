// Command dist writes unmoor's packages to a folder, or pushes its image to a
// registry. scripts/dist.mk runs it at the root of the checkout.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

const releaseVariable = "github.com/unmoor/unmoor/internal/command/cli.release"

var (
	// A chart needs a semantic version, and an image's tag cannot hold its "+".
	validVersion = regexp.MustCompile(`^v(0|[1-9]\d*)(\.(0|[1-9]\d*)){2}(-[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*)?$`)
	validSystems = []string{"linux", "darwin"}
	validArchs   = []string{"amd64", "arm64"}

	// With a fixed time, unchanged sources give the same package and no new deployment.
	modified = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)
)

type platform struct{ os, arch string }

// release is what to build.
type release struct {
	version          string
	commands, images []platform
	lambda           platform
	// chartImage is the packaged chart's default.
	chartImage string
	// downloads is where the packages will be published. It is empty if they will not.
	downloads string

	// built saves linking a command again for its image.
	built map[string][]byte
}

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal("dist: ", err)
	}
}

func run() (err error) {
	version := flag.String("version", "", "such as v1.2.3")
	commands := flag.String("platforms", "", "of the command, such as linux/amd64, with spaces between")
	images := flag.String("image-archs", "", "of the image, with spaces between")
	lambda := flag.String("lambda-arch", "arm64", "of the Lambda function")
	image := flag.String("image", "", "where the image is pushed, for the chart's default")
	downloads := flag.String("downloads", "", "the URL under which the packages are published")
	flag.Parse()

	r := &release{version: *version, chartImage: "unmoor:" + *version, downloads: strings.TrimSuffix(*downloads, "/"), built: map[string][]byte{}}
	if !validVersion.MatchString(r.version) {
		return fmt.Errorf("VERSION is %q, and must be like v1.2.3 or v1.2.3-rc.1", r.version)
	}
	if r.commands, err = parsePlatforms("PLATFORMS", "", *commands); err != nil {
		return err
	}
	if r.images, err = parsePlatforms("IMAGE_ARCHS", "linux/", *images); err != nil {
		return err
	}
	if r.lambda, err = parsePlatform("LAMBDA_ARCH", "linux/"+*lambda); err != nil {
		return err
	}
	if *image != "" {
		tag, err := r.destination(*image)
		if err != nil {
			return err
		}
		r.chartImage = tag.Name()
	}
	if r.downloads != "" && !strings.HasPrefix(r.downloads, "https://") {
		return fmt.Errorf("RELEASE_URL is %q, and must be an https URL", r.downloads)
	}
	action := map[string]func(string) error{"pack": r.pack, "push": r.push}[flag.Arg(0)]
	if action == nil || flag.Arg(1) == "" || flag.NArg() != 2 {
		return fmt.Errorf("want `pack FOLDER` or `push REPOSITORY` after the flags, got %q", flag.Args())
	}
	return action(flag.Arg(1))
}

func parsePlatforms(setting, prefix, list string) ([]platform, error) {
	var all []platform
	for field := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		p, err := parsePlatform(setting, prefix+field)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(all, p) {
			all = append(all, p)
		}
	}
	return all, nil
}

func parsePlatform(setting, text string) (platform, error) {
	system, arch, _ := strings.Cut(text, "/")
	if !slices.Contains(validSystems, system) || !slices.Contains(validArchs, arch) {
		return platform{}, fmt.Errorf("%s asks for %q; unmoor builds for linux and darwin, on amd64 and arm64", setting, text)
	}
	return platform{system, arch}, nil
}

// build returns the static binary of a folder in cmd. It sets no compiler flag,
// since each would recompile every SDK; GOFLAGS can add -trimpath.
func (r *release) build(command string, p platform) ([]byte, error) {
	what := fmt.Sprintf("%s for %s/%s", command, p.os, p.arch)
	if binary := r.built[what]; binary != nil {
		return binary, nil
	}
	log.Print("building ", what)
	scratch, err := os.MkdirTemp("", "unmoor-dist-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	file := filepath.Join(scratch, command)
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w -X "+releaseVariable+"="+r.version, "-o", file, "./cmd/"+command)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+p.os, "GOARCH="+p.arch), os.Stderr
	if err := cmd.Run(); err != nil {
		return nil, fmt.Errorf("build %s: %w", what, err)
	}
	r.built[what], err = os.ReadFile(file)
	return r.built[what], err
}
