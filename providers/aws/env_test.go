package aws_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/internal/lab/cloud"
	"github.com/unmoor/unmoor/internal/lab/fronts/awsfront"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/aws"
)

// fromEnv connects with the front's variables, changed, and no other of AWS's.
func (a account) fromEnv(changes ...string) (providers.Client, error) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			a.t.Setenv(name, "")
		}
	}
	a.t.Setenv("HOME", a.t.TempDir())
	for _, variable := range append(a.front.Env(), changes...) {
		name, value, _ := strings.Cut(variable, "=")
		a.t.Setenv(name, value)
	}
	return aws.FromEnv().Connect(a.t.Context(), func() {})
}

func TestEnvironmentAsPeopleSetIt(t *testing.T) {
	for cause, changes := range map[string][]string{
		"":            {"AWS_ACCESS_KEY_ID=" + awsfront.AccessKeyID + "\r\n", "AWS_REGION=" + awsfront.Region + "\n"},
		"AWS_REGION":  {"AWS_REGION="},
		"credentials": {"AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY="},
		"AuthFailure": {"AWS_ACCESS_KEY_ID=revoked"},
		"misspelt":    {"AWS_PROFILE=misspelt"},
	} {
		t.Run(cause, func(t *testing.T) {
			client, err := newAccount(t).fromEnv(changes...)
			if err == nil {
				_, err = client.Read(t.Context(), providers.Query{DriverDisks: true})
			}
			if cause == "" {
				must(t, err)
			} else if !errors.Is(err, providers.ErrCredentials) || !strings.Contains(err.Error(), cause) {
				t.Errorf("error is %v", err)
			}
		})
	}
}

func TestRetrySettingsDoNotRepeatADetach(t *testing.T) {
	a := newAccount(t)
	request := a.read(a.holding(cloud.Machine{Power: cloud.Stopped}))
	client, err := a.fromEnv("AWS_MAX_ATTEMPTS=5", "AWS_RETRY_MODE=adaptive")
	must(t, err)
	a.SetFault(cloud.Fault{Failure: cloud.ServerError, WritesOnly: true, Times: 1})
	if err := client.Detach(t.Context(), request); err == nil || errors.Is(err, providers.ErrNotDone) || len(a.Operations()) > 0 {
		t.Errorf("error is %v, operations are %v", err, a.Operations())
	}
}
