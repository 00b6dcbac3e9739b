// Command unmoor-lambda is the AWS Lambda function, packaged as `bootstrap`.
package main

import (
	"github.com/unmoor/unmoor/functions/lambda"
	"github.com/unmoor/unmoor/providers/aws"
)

func main() { lambda.Start(aws.FromEnv()) }
