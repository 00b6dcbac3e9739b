data "aws_partition" "this" {}
data "aws_region" "this" {}
data "aws_caller_identity" "this" {}

locals {
  arn_prefix = {
    for service in ["ec2", "lambda", "sqs"] : service =>
    "arn:${data.aws_partition.this.partition}:${service}:${data.aws_region.this.region}:${data.aws_caller_identity.this.account_id}"
  }

  # EC2 checks a detach against the volume and against the instance.
  detach_limits = { volume = var.volume_tags, instance = local.instance_tags }

  network_actions = [
    "ec2:AssignPrivateIpAddresses",
    "ec2:CreateNetworkInterface",
    "ec2:DeleteNetworkInterface",
    "ec2:DescribeNetworkInterfaces",
    "ec2:DescribeSubnets",
    "ec2:UnassignPrivateIpAddresses",
  ]
}

resource "aws_iam_role" "this" {
  name = var.name
  tags = var.tags

  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }]
  })
}

resource "aws_iam_role_policy" "this" {
  name   = var.name
  role   = aws_iam_role.this.id
  policy = data.aws_iam_policy_document.this.json
}

data "aws_iam_policy_document" "this" {
  # These two actions cannot be limited to resources.
  statement {
    sid       = "Read"
    actions   = ["ec2:DescribeInstances", "ec2:DescribeVolumes"]
    resources = ["*"]
  }

  dynamic "statement" {
    for_each = { for kind, tags in local.detach_limits : kind => tags if !var.dry_run }
    content {
      sid       = "Detach${title(statement.key)}"
      actions   = ["ec2:DetachVolume"]
      resources = ["${local.arn_prefix.ec2}:${statement.key}/*"]

      dynamic "condition" {
        for_each = statement.value
        content {
          test     = "StringEquals"
          variable = "aws:ResourceTag/${condition.key}"
          values   = [condition.value]
        }
      }
    }
  }

  statement {
    sid       = "Log"
    actions   = ["logs:CreateLogStream", "logs:PutLogEvents"]
    resources = ["${aws_cloudwatch_log_group.this.arn}:*"]
  }

  statement {
    sid       = "DeadLetters"
    actions   = ["sqs:SendMessage"]
    resources = [local.queue_arn]
  }

  dynamic "statement" {
    for_each = var.kubeconfig_secret_arn[*]
    content {
      sid       = "Kubeconfig"
      actions   = ["secretsmanager:GetSecretValue"]
      resources = [statement.value]
    }
  }

  dynamic "statement" {
    for_each = var.kubeconfig_kms_key_arn[*]
    content {
      sid       = "KubeconfigKey"
      actions   = ["kms:Decrypt"]
      resources = [statement.value]
    }
  }

  # Lambda needs these to join the VPC. The next statement keeps them from the function's code.
  dynamic "statement" {
    for_each = var.vpc[*]
    content {
      sid       = "JoinVPC"
      actions   = local.network_actions
      resources = ["*"]
    }
  }

  dynamic "statement" {
    for_each = var.vpc[*]
    content {
      sid       = "NotFromCode"
      effect    = "Deny"
      actions   = local.network_actions
      resources = ["*"]

      condition {
        test     = "ArnEquals"
        variable = "lambda:SourceFunctionArn"
        values   = ["${local.arn_prefix.lambda}:function:${var.name}"]
      }
    }
  }
}
