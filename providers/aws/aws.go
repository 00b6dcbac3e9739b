// Package aws is the provider for EC2 instances and EBS volumes.
package aws

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/unmoor/unmoor/internal/base/awsauth"
	"github.com/unmoor/unmoor/providers"
)

// Config names one region of one account.
type Config struct {
	Region      string
	Credentials aws.CredentialsProvider
	// Endpoint replaces the region's EC2 endpoint, if set.
	Endpoint string
}

// New returns a provider that reads no environment.
func New(c Config) providers.Provider {
	sdk := aws.Config{Region: c.Region, Credentials: c.Credentials}
	if c.Endpoint != "" {
		sdk.BaseEndpoint = &c.Endpoint
	}
	return provider{load: func(context.Context) (aws.Config, error) { return sdk, nil }}
}

// FromEnv returns a provider that finds its region, credentials and endpoint
// as the AWS CLI does.
func FromEnv() providers.Provider { return provider{load: awsauth.Load} }

type provider struct {
	load func(context.Context) (aws.Config, error)
}

func (provider) Traits() providers.Traits {
	return providers.Traits{
		Name:               "aws",
		Drivers:            []string{"ebs.csi.aws.com", "ebs.csi.eks.amazonaws.com"},
		DetachNamesMachine: true,
		CanForce:           true,
		Credentials:        "AWS_REGION, and an IAM role, AWS_PROFILE or AWS_ACCESS_KEY_ID with AWS_SECRET_ACCESS_KEY",
	}
}

func (provider) DetachCommand(disk providers.DiskID, machine providers.MachineID) []string {
	return []string{"aws", "ec2", "detach-volume", "--volume-id", string(disk), "--instance-id", string(machine)}
}

func (p provider) Connect(ctx context.Context, onCall func()) (providers.Client, error) {
	sdk, err := p.load(ctx)
	if err != nil {
		return nil, fmt.Errorf("%w: read the AWS configuration: %w", providers.ErrCredentials, err)
	}
	sdk.Region = strings.TrimSpace(sdk.Region)
	if sdk.Region == "" {
		return nil, fmt.Errorf("%w: no AWS region: set AWS_REGION to the cluster's region", fault(sdk.Credentials))
	}
	if sdk.Credentials == nil {
		return nil, fmt.Errorf("%w: no AWS credentials were given", providers.ErrNoCredentials)
	}
	sdk.Credentials = tidyCredentials{sdk.Credentials}
	return newClient(sdk, onCall), nil
}

// fault tells credentials that fail from having none at all.
func fault(credentials aws.CredentialsProvider) error {
	if credentials == nil || awsauth.NothingConfigured(credentials) {
		return providers.ErrNoCredentials
	}
	return providers.ErrCredentials
}

// tidyCredentials classes the failures of a credential source, and drops the
// newline that a key keeps when it was saved to a Secret with echo.
type tidyCredentials struct{ source aws.CredentialsProvider }

func (t tidyCredentials) Retrieve(ctx context.Context) (aws.Credentials, error) {
	keys, err := t.source.Retrieve(ctx)
	if err != nil {
		if ctx.Err() != nil || stsIsDown(err) {
			return keys, err
		}
		return keys, fmt.Errorf("%w: %w", fault(t.source), err)
	}
	keys.AccessKeyID = strings.TrimSpace(keys.AccessKeyID)
	keys.SecretAccessKey = strings.TrimSpace(keys.SecretAccessKey)
	keys.SessionToken = strings.TrimSpace(keys.SessionToken)
	return keys, nil
}
