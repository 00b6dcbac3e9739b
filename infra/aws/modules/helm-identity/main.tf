# The IAM role of unmoor's Helm install, through EKS Pod Identity or IRSA.

locals {
  irsa   = var.oidc_provider_arn != null
  issuer = local.irsa ? split(":oidc-provider/", var.oidc_provider_arn)[1] : ""

  trust = {
    pod_identity = {
      Effect    = "Allow"
      Action    = ["sts:AssumeRole", "sts:TagSession"]
      Principal = { Service = "pods.eks.amazonaws.com" }
    }
    irsa = {
      Effect    = "Allow"
      Action    = "sts:AssumeRoleWithWebIdentity"
      Principal = { Federated = var.oidc_provider_arn }
      Condition = {
        StringEquals = {
          "${local.issuer}:aud" = "sts.amazonaws.com"
          "${local.issuer}:sub" = "system:serviceaccount:${var.namespace}:${var.service_account}"
        }
      }
    }
  }
}

resource "aws_iam_role" "this" {
  name               = coalesce(var.name, "unmoor-${var.eks_cluster_name}-pod")
  assume_role_policy = jsonencode({ Version = "2012-10-17", Statement = [local.trust[local.irsa ? "irsa" : "pod_identity"]] })
}

module "rights" {
  source = "../rights"

  dry_run       = var.dry_run
  fencing       = var.fence_after != null
  instance_tags = length(var.instance_tags) > 0 ? var.instance_tags : tomap({ "kubernetes.io/cluster/${var.eks_cluster_name}" = "owned" })
  volume_tags   = var.volume_tags
}

resource "aws_iam_role_policy" "this" {
  name   = "unmoor"
  role   = aws_iam_role.this.id
  policy = module.rights.policy
}

resource "aws_eks_pod_identity_association" "this" {
  count = local.irsa ? 0 : 1

  cluster_name    = var.eks_cluster_name
  namespace       = var.namespace
  service_account = var.service_account
  role_arn        = aws_iam_role.this.arn
}

output "role_arn" {
  description = "With IRSA, the value of the ServiceAccount's annotation eks.amazonaws.com/role-arn."
  value       = aws_iam_role.this.arn
}
