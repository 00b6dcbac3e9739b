package main

import (
	"github.com/GoogleCloudPlatform/functions-framework-go/functions"

	"github.com/unmoor/unmoor/functions/gcf"
	"github.com/unmoor/unmoor/providers/gcp"
)

const entryPoint = "Unmoor"

// This file is also the root package of the source zip, where Google's builder
// requires the import of "functions" and the registration in init.
func init() { functions.HTTP(entryPoint, gcf.Handler(gcp.FromEnv())) }
