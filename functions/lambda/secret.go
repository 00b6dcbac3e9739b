package lambda

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/smithy-go"
	"k8s.io/client-go/rest"

	"github.com/unmoor/unmoor/functions/internal/serverless"
)

const secretTimeout = 20 * time.Second

var secretID = regexp.MustCompile(`^(?:arn:[-\w:]+:)?[-\w/+=.@!]{1,520}$`)

// lastingRefusals are the answers of Secrets Manager that a retry gets again.
var lastingRefusals = []string{
	"AccessDeniedException", "DecryptionFailure", "InvalidParameterException", "InvalidRequestException",
	"ResourceNotFoundException", "UnrecognizedClientException", "ValidationException",
}

func configFromSecret(ctx context.Context, secrets *secretsmanager.Client, id string) (*rest.Config, error) {
	// Secrets Manager's refusal would quote the value.
	if !secretID.MatchString(id) {
		return nil, fmt.Errorf("%w: %s takes a secret's name or ARN, not its content", serverless.ErrSetUp, envKubeconfigSecret)
	}
	ctx, cancel := context.WithTimeout(ctx, secretTimeout)
	defer cancel()
	secret, err := secrets.GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &id})
	if api, ok := errors.AsType[smithy.APIError](err); ok && slices.Contains(lastingRefusals, api.ErrorCode()) {
		return nil, fmt.Errorf("%w: read the secret that %s names: %w", serverless.ErrSetUp, envKubeconfigSecret, api)
	}
	if err != nil {
		return nil, fmt.Errorf("no answer from Secrets Manager (a function in a VPC needs NAT or an endpoint): %w", err)
	}
	config, err := serverless.ParseKubeconfig(append(secret.SecretBinary, aws.ToString(secret.SecretString)...))
	if err != nil {
		return nil, fmt.Errorf("%w: the secret that %s names %w", serverless.ErrSetUp, envKubeconfigSecret, err)
	}
	return config, nil
}
