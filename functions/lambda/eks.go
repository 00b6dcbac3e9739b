package lambda

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"k8s.io/client-go/rest"

	"github.com/unmoor/unmoor/functions/internal/serverless"
)

// configForEKS signs its token locally: the function itself never calls STS.
// EKS accepts the token for 15 minutes, which no invocation outlasts.
func configForEKS(ctx context.Context, sdk aws.Config, name, endpoint, encodedCA string) (*rest.Config, error) {
	if !strings.HasPrefix(endpoint, "https://") {
		return nil, fmt.Errorf("%w: %s must be the cluster's https:// endpoint", serverless.ErrSetUp, envEKSEndpoint)
	}
	ca, err := base64.StdEncoding.DecodeString(encodedCA)
	if err != nil || len(ca) == 0 {
		return nil, fmt.Errorf("%w: %s must be the cluster's certificate authority in base64, as EKS gives it", serverless.ErrSetUp, envEKSCA)
	}
	signed, err := sts.NewPresignClient(sts.NewFromConfig(sdk)).PresignGetCallerIdentity(ctx, &sts.GetCallerIdentityInput{},
		sts.WithPresignClientFromClientOptions(sts.WithAPIOptions(
			smithyhttp.SetHeaderValue("x-k8s-aws-id", name),
			smithyhttp.SetHeaderValue("X-Amz-Expires", "60"),
		)))
	if err != nil {
		return nil, fmt.Errorf("%w: sign a token for EKS: %w", serverless.ErrSetUp, err)
	}
	return &rest.Config{
		Host:            endpoint,
		TLSClientConfig: rest.TLSClientConfig{CAData: ca},
		BearerToken:     "k8s-aws-v1." + base64.RawURLEncoding.EncodeToString([]byte(signed.URL)),
	}, nil
}
