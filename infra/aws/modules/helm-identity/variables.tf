variable "eks_cluster_name" {
  description = "The EKS cluster that the chart is installed in."
  type        = string
}

variable "name" {
  description = "Name of the role. The default is unmoor-CLUSTER-pod."
  type        = string
  default     = null
}

variable "namespace" {
  description = "The namespace of the Helm release."
  type        = string
  default     = "kube-system"
}

variable "service_account" {
  description = "The chart's ServiceAccount, which is named after the release."
  type        = string
  default     = "unmoor"
}

variable "oidc_provider_arn" {
  description = "The cluster's IAM OIDC provider, to use IRSA instead of EKS Pod Identity."
  type        = string
  default     = null
}

variable "dry_run" {
  description = "Grant no right to detach, stop or start."
  type        = bool
  default     = true
}

variable "fence_after" {
  description = "Set this when the Helm install fences. Only then may it stop and start machines."
  type        = string
  default     = null

  # timeadd reads Go's durations.
  validation {
    condition     = var.fence_after == null || try(timecmp(timeadd("2000-01-01T00:00:00Z", var.fence_after), "2000-01-01T00:00:30Z") >= 0, false)
    error_message = "fence_after must be a duration of at least 30s, such as \"45s\" or \"2m\"."
  }
}

variable "instance_tags" {
  description = "Tags that an instance needs, all of them, for any write. The default is kubernetes.io/cluster/NAME=owned."
  type        = map(string)
  default     = {}
  nullable    = false
}

variable "volume_tags" {
  description = "Tags that a volume needs, all of them, to be detached. The EBS CSI driver sets the default."
  type        = map(string)
  default     = { "ebs.csi.aws.com/cluster" = "true" }
  nullable    = false

  validation {
    condition     = length(var.volume_tags) > 0
    error_message = "Give at least one tag, or the role could detach any volume of the cluster's instances."
  }
}
