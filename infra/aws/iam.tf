data "aws_partition" "this" {}
data "aws_region" "this" {}
data "aws_caller_identity" "this" {}

locals {
  arn_prefix = {
    for service in ["lambda", "sqs"] : service =>
    "arn:${data.aws_partition.this.partition}:${service}:${data.aws_region.this.region}:${data.aws_caller_identity.this.account_id}"
  }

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

module "rights" {
  source = "./modules/rights"

  dry_run       = var.dry_run
  fencing       = var.fence_after != null
  instance_tags = local.instance_tags
  volume_tags   = var.volume_tags
}

data "aws_iam_policy_document" "this" {
  source_policy_documents = [module.rights.policy]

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

  statement {
    sid       = "Events"
    actions   = ["sqs:DeleteMessage", "sqs:GetQueueAttributes", "sqs:ReceiveMessage"]
    resources = [local.events_queue_arn]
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
