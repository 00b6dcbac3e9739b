package aws_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/aws"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/awsfront"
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
			if none := errors.Is(err, providers.ErrNoCredentials); none != (cause == "credentials") {
				t.Errorf("counts as no credentials at all: %t", none)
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

func TestAVariableThatNamesAFileIsNeverEchoed(t *testing.T) {
	// The second is too long for a file's name, which is another error than a missing file.
	for _, secret := range []string{"s3cret", strings.Repeat("s3cret", 100)} {
		for _, name := range []string{
			"AWS_CA_BUNDLE", "AWS_CONFIG_FILE", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE",
		} {
			a := newAccount(t)
			changes := []string{"AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=", "AWS_ROLE_ARN=arn:aws:iam::123456789012:role/unmoor", name + "=" + secret}
			if strings.HasPrefix(name, "AWS_CONTAINER_") {
				changes = append(changes, "AWS_CONTAINER_CREDENTIALS_FULL_URI="+a.front.URL())
			}
			client, err := a.fromEnv(changes...)
			if err == nil {
				_, err = client.Read(t.Context(), providers.Query{DriverDisks: true})
			}
			if !errors.Is(err, providers.ErrCredentials) || strings.Contains(err.Error(), "s3cret") {
				t.Errorf("%s: error is %v", name, err)
			}
		}
	}
}
