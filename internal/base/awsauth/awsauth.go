// Package awsauth loads the AWS SDK's configuration, for the EC2 provider and
// for the Lambda function alike.
package awsauth

import (
	"bytes"
	"context"
	"os"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"

	"github.com/unmoor/unmoor/internal/base/textio"
)

const caVariable = "AWS_CA_BUNDLE"

// fileVariables name files that the SDK opens itself, and quotes in its errors.
// People put the secret itself where its path belongs.
var fileVariables = []string{
	"AWS_CONFIG_FILE", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE",
}

// Load finds the region and credentials as the AWS CLI does. Neither its errors
// nor those of the credentials show the value of a variable that names a file.
func Load(ctx context.Context) (aws.Config, error) {
	var options []func(*config.LoadOptions) error
	if path := os.Getenv(caVariable); path != "" {
		bundle, err := textio.ReadSetting(caVariable, path)
		if err != nil {
			return aws.Config{}, err
		}
		options = append(options, config.WithCustomCABundle(bytes.NewReader(bundle)))
	}
	sdk, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return aws.Config{}, withoutPaths{err}
	}
	sdk.Credentials = discreet{sdk.Credentials}
	return sdk, nil
}

// NothingConfigured reports whether Load found no key, profile or pod's role, and
// so fell back on the role of an instance, which there may not be.
func NothingConfigured(credentials aws.CredentialsProvider) bool {
	loaded, ok := credentials.(discreet)
	return ok && aws.IsCredentialsProvider(loaded.source, (*ec2rolecreds.Provider)(nil))
}

type discreet struct{ source aws.CredentialsProvider }

func (d discreet) Retrieve(ctx context.Context) (aws.Credentials, error) {
	keys, err := d.source.Retrieve(ctx)
	if err != nil {
		return keys, withoutPaths{err}
	}
	return keys, nil
}

type withoutPaths struct{ error }

func (e withoutPaths) Unwrap() error { return e.error }

func (e withoutPaths) Error() string {
	var pairs []string
	for _, name := range fileVariables {
		if value := os.Getenv(name); value != "" {
			pairs = append(pairs, value, "$"+name)
		}
	}
	return strings.NewReplacer(pairs...).Replace(e.error.Error())
}
