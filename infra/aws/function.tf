data "aws_eks_cluster" "this" {
  count = local.is_eks ? 1 : 0
  name  = var.eks_cluster_name
}

locals {
  is_eks = var.eks_cluster_name != null

  # The longest repair, which ends in a forced detach, takes about three minutes.
  timeout_seconds = 240

  instance_tags = length(var.instance_tags) > 0 || !local.is_eks ? var.instance_tags : tomap({
    "kubernetes.io/cluster/${var.eks_cluster_name}" = "owned"
  })

  cluster_access = local.is_eks ? tomap({
    UNMOOR_EKS_CLUSTER  = var.eks_cluster_name
    UNMOOR_EKS_ENDPOINT = data.aws_eks_cluster.this[0].endpoint
    UNMOOR_EKS_CA       = data.aws_eks_cluster.this[0].certificate_authority[0].data
  }) : tomap({ UNMOOR_KUBECONFIG_SECRET = var.kubeconfig_secret_arn })

  # A chat webhook's URL is its secret, whichever variable it was given in.
  webhook_url = sensitive(var.webhook_url != null ? var.webhook_url : lookup(var.environment, "UNMOOR_WEBHOOK_URL", ""))

  webhook_authorization = sensitive(lookup(var.environment, "UNMOOR_WEBHOOK_AUTHORIZATION", ""))

  optional_settings = merge(
    nonsensitive(local.webhook_authorization != "") ? { UNMOOR_WEBHOOK_AUTHORIZATION = local.webhook_authorization } : {},
    nonsensitive(local.webhook_url != "") ? { UNMOOR_WEBHOOK_URL = local.webhook_url } : {},
    var.fence_after != null ? { UNMOOR_FENCE_AFTER = var.fence_after } : {},
  )
}

resource "aws_cloudwatch_log_group" "this" {
  name              = "/aws/lambda/${var.name}"
  retention_in_days = var.log_retention_days
  tags              = var.tags
}

resource "aws_lambda_function" "this" {
  function_name    = var.name
  description      = "Frees the volumes of dead Kubernetes nodes"
  role             = aws_iam_role.this.arn
  filename         = var.zip_path
  source_code_hash = filebase64sha256(var.zip_path)
  runtime          = "provided.al2023"
  architectures    = ["arm64"]
  handler          = "bootstrap"
  memory_size      = var.memory_mb
  timeout          = local.timeout_seconds
  tags             = var.tags

  environment {
    variables = merge(var.environment, local.optional_settings, local.cluster_access, {
      UNMOOR_DRY_RUN      = tostring(var.dry_run)
      UNMOOR_CLUSTER_TAGS = join(",", [for key, value in local.instance_tags : "${key}=${value}"])
    })
  }

  dynamic "vpc_config" {
    for_each = var.vpc[*]
    content {
      subnet_ids         = vpc_config.value.subnet_ids
      security_group_ids = vpc_config.value.security_group_ids
    }
  }

  # Without its rights, the first sweep would raise an alarm.
  depends_on = [aws_iam_role_policy.this, aws_eks_access_entry.this]
}

resource "aws_eks_access_entry" "this" {
  count             = local.is_eks && var.create_access_entry ? 1 : 0
  cluster_name      = var.eks_cluster_name
  principal_arn     = aws_iam_role.this.arn
  kubernetes_groups = [var.kubernetes_group]
  tags              = var.tags

  # An entry is tied to the role's unique id, and a role made again has the same ARN.
  lifecycle {
    replace_triggered_by = [aws_iam_role.this.unique_id]
  }
}
