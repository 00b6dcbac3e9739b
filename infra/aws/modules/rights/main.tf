# unmoor's rights on EC2, for the function's role and for the Helm install's alike.

terraform {
  required_providers {
    aws = {
      source = "hashicorp/aws"
    }
  }
}

variable "dry_run" {
  description = "Grant no write."
  type        = bool
}

variable "fencing" {
  description = "Grant what stopping and starting an instance needs."
  type        = bool
}

variable "instance_tags" {
  description = "Tags that an instance needs, all of them, for any write."
  type        = map(string)
}

variable "volume_tags" {
  description = "Tags that a volume needs, all of them, to be detached."
  type        = map(string)
}

data "aws_partition" "this" {}
data "aws_region" "this" {}
data "aws_caller_identity" "this" {}

locals {
  # EC2 checks a detach against the volume and against the instance.
  writes = merge(
    {
      DetachVolume   = { actions = ["ec2:DetachVolume"], kind = "volume", tags = var.volume_tags }
      DetachInstance = { actions = ["ec2:DetachVolume"], kind = "instance", tags = var.instance_tags }
    },
    var.fencing ? { Fence = { actions = ["ec2:StartInstances", "ec2:StopInstances"], kind = "instance", tags = var.instance_tags } } : {},
  )
}

data "aws_iam_policy_document" "this" {
  # These actions cannot be limited to resources.
  statement {
    sid = "Read"
    actions = concat(
      ["ec2:DescribeInstances", "ec2:DescribeSpotInstanceRequests", "ec2:DescribeVolumes"],
      var.fencing ? ["ec2:DescribeInstanceTypes"] : [],
    )
    resources = ["*"]
  }

  dynamic "statement" {
    for_each = { for sid, write in local.writes : sid => write if !var.dry_run }
    content {
      sid       = statement.key
      actions   = statement.value.actions
      resources = ["arn:${data.aws_partition.this.partition}:ec2:${data.aws_region.this.region}:${data.aws_caller_identity.this.account_id}:${statement.value.kind}/*"]

      dynamic "condition" {
        for_each = statement.value.tags
        content {
          test     = "StringEquals"
          variable = "aws:ResourceTag/${condition.key}"
          values   = [condition.value]
        }
      }
    }
  }
}

output "policy" {
  description = "The policy, in JSON."
  value       = data.aws_iam_policy_document.this.json
}
