package main_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const (
	checkout = "../.."
	version  = "v1.2.3-rc.1"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// try returns the standard output. The error holds all that was printed.
func try(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%w\n%s%s", err, out, &stderr)
	}
	return string(out), err
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := try(cmd)
	if err != nil {
		t.Fatalf("%s: %v", cmd, err)
	}
	return out
}

// makeCommand builds only for this machine, whose compiled SDKs are in Go's cache.
func makeCommand(t *testing.T, args ...string) *exec.Cmd {
	defaults := []string{"-s", "-C", checkout, "VERSION=" + version, "LAMBDA_ARCH=" + runtime.GOARCH, "IMAGE_ARCHS=" + runtime.GOARCH}
	cmd := exec.CommandContext(t.Context(), "make", append(defaults, args...)...)
	logins := t.TempDir()
	must(t, os.WriteFile(filepath.Join(logins, "config.json"), []byte("{}"), 0o600))
	cmd.Env = append(os.Environ(), "MAKEFLAGS=", "GOPROXY=off", "DOCKER_CONFIG="+logins)
	return cmd
}

func untar(t *testing.T, archive io.Reader, flags string) string {
	t.Helper()
	dir := t.TempDir()
	cmd := exec.Command("tar", flags, "-", "-C", dir)
	cmd.Stdin = archive
	output(t, cmd)
	return dir
}

func wantVersion(t *testing.T, cmd *exec.Cmd, want string) {
	t.Helper()
	if got := output(t, cmd); !strings.HasPrefix(got, "unmoor "+want+" (") {
		t.Errorf("%s printed %q, want the version %s", cmd, got, want)
	}
}

func TestBadSettingsAreRefusedBeforeAnyBuild(t *testing.T) {
	t.Parallel()
	for settings, cause := range map[string]string{
		"dist VERSION=1.2":                     "must be like v1.2.3",
		"dist PLATFORMS=windows/amd64":         `PLATFORMS asks for "windows/amd64"`,
		"dist LAMBDA_ARCH=x86_64":              "LAMBDA_ARCH asks for",
		"dist IMAGE=unmoor":                    "must be REGISTRY/NAME",
		"dist RELEASE_URL=example.com":         "must be an https URL",
		"push":                                 "name your registry",
		"push IMAGE=http://127.0.0.1/unmoor":   "must be REGISTRY/NAME",
		"push IMAGE=127.0.0.1/Unmoor":          "must be REGISTRY/NAME",
		"push IMAGE=team/unmoor IMAGE_ARCHS=":  "must be REGISTRY/NAME",
		"push IMAGE=127.0.0.1/un IMAGE_ARCHS=": "nothing to push",
	} {
		_, err := try(makeCommand(t, append(strings.Fields(settings), "DIST="+t.TempDir())...))
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "building") {
			t.Errorf("make %s: want an error with %q, got %v", settings, cause, err)
		}
	}
}

func TestTheVersionComesFromGit(t *testing.T) {
	t.Parallel()
	rules, err := filepath.Abs("../dist.mk")
	must(t, err)
	dir := t.TempDir()
	in := func(name string, args ...string) string {
		cmd := exec.Command(name, args...)
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir)}
		return strings.TrimSpace(output(t, cmd))
	}
	want := func(want string) {
		t.Helper()
		if got := in("make", "-s", "show"); got != want {
			t.Errorf("the version is %s, want %s", got, want)
		}
	}
	commit := func() string {
		in("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--allow-empty", "-m", "A change")
		return in("git", "rev-parse", "--short", "HEAD")
	}
	makefile := []byte("include " + strings.ReplaceAll(rules, " ", `\ `) + "\nshow:\n\techo $(VERSION)\n")
	must(t, os.WriteFile(filepath.Join(dir, "Makefile"), makefile, 0o600))

	want("v0.0.0-unknown")
	in("git", "init")
	in("git", "add", "Makefile")
	want("v0.0.0-g" + commit())
	in("git", "tag", "v1.2.3")
	want("v1.2.3")
	later := "v1.2.3-1-g" + commit()
	want(later)
	must(t, os.WriteFile(filepath.Join(dir, "Makefile"), append(makefile, '\n'), 0o600))
	want(later + "-dirty")
}
