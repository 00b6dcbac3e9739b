apiVersion: v2
name: unmoor
description: Frees a dead node's volumes in seconds, and never takes a disk from a machine that may be writing to it
type: application
# `make dist` gives the packaged chart the version of the checkout.
version: 0.0.0
# The out-of-service taint is stable since 1.28.
kubeVersion: ">=1.28.0-0"
home: https://github.com/unmoor/unmoor
annotations:
  licenses: Apache-2.0
