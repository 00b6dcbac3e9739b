variable "zip_path" {
  description = "The function's package: dist/unmoor-lambda-arm64.zip from `make dist`."
  type        = string
}

variable "name" {
  description = "Name of the function and its role, and prefix of the rest. Use one for each cluster."
  type        = string
  default     = "unmoor"

  validation {
    condition     = can(regex("^[A-Za-z0-9_-]{1,48}$", var.name))
    error_message = "The name must be 1 to 48 letters, digits, hyphens or underscores."
  }
}

variable "dry_run" {
  description = "Log the repairs and make none. The role then has no right to detach, stop or start."
  type        = bool
  default     = true
}

variable "fence_after" {
  description = "Stop the machine of a node that has been silent for so long, such as 45s. Only when it is set may unmoor stop and start machines."
  type        = string
  default     = null

  # timeadd reads Go's durations.
  validation {
    condition     = var.fence_after == null || try(timecmp(timeadd("2000-01-01T00:00:00Z", var.fence_after), "2000-01-01T00:00:30Z") >= 0, false)
    error_message = "fence_after must be a duration of at least 30s, such as \"45s\" or \"2m\"."
  }
}

variable "eks_cluster_name" {
  description = "The EKS cluster to protect, in this account and region."
  type        = string
  default     = null

  validation {
    condition     = (var.eks_cluster_name == null) != (var.kubeconfig_secret_arn == null)
    error_message = "Set exactly one of eks_cluster_name and kubeconfig_secret_arn."
  }
}

variable "create_access_entry" {
  description = "Map the role to kubernetes_group in EKS. Turn it off for a cluster that uses only the aws-auth ConfigMap."
  type        = bool
  default     = true
}

variable "kubernetes_group" {
  description = "The group that unmoor's RBAC is bound to in the EKS cluster."
  type        = string
  default     = "unmoor"
}

variable "kubeconfig_secret_arn" {
  description = "For a cluster that is not EKS: the Secrets Manager secret that holds its kubeconfig."
  type        = string
  default     = null
}

variable "kubeconfig_kms_key_arn" {
  description = "The key of that secret, if it is a customer managed one."
  type        = string
  default     = null
}

variable "instance_tags" {
  description = "Tags that mark an instance as this cluster's. A detach, a stop and a start need all of them. For EKS the default is kubernetes.io/cluster/NAME=owned."
  type        = map(string)
  default     = {}
  nullable    = false

  validation {
    condition     = length(var.instance_tags) > 0 || var.eks_cluster_name != null
    error_message = "Set instance_tags, or the role could detach from any instance of the account."
  }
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

variable "schedule" {
  description = "When to sweep. The sweep catches lost events, and takes the taint off a node that is back."
  type        = string
  default     = "rate(1 minute)"
}

variable "sweep_alarm_minutes" {
  description = "Raise an alarm after so long without a finished sweep. Keep it at several times the schedule's interval."
  type        = number
  default     = 15
}

variable "max_concurrency" {
  description = "The most invocations that handle instances' events at once. Sweeps do not count."
  type        = number
  default     = 5

  validation {
    condition     = var.max_concurrency >= 2 && var.max_concurrency <= 1000
    error_message = "Lambda allows a max_concurrency of 2 to 1000."
  }
}

variable "batch_window_seconds" {
  description = "Gather events for so long, into batches of up to 200 instead of 10. With any window, Lambda may hold a lone event for 20 s."
  type        = number
  default     = 0
}

variable "vpc" {
  description = "Where the function runs if the API server is private. The subnets need NAT, or endpoints for EC2 and Secrets Manager."
  type        = object({ subnet_ids = list(string), security_group_ids = list(string) })
  default     = null
}

variable "alarm_actions" {
  description = "ARNs, such as an SNS topic's, that the alarms notify."
  type        = list(string)
  default     = []
}

variable "webhook_url" {
  description = "Where to post repairs and findings. Plans do not show it, but the state holds it."
  type        = string
  default     = null
  sensitive   = true
}

variable "environment" {
  description = "Further UNMOOR_ variables for the function. Those that the module sets take precedence."
  type        = map(string)
  default     = {}
}

variable "memory_mb" {
  description = "The function's memory, which also sets its share of a CPU."
  type        = number
  default     = 256
}

variable "log_retention_days" {
  description = "How long the function's log is kept."
  type        = number
  default     = 30
}

variable "tags" {
  description = "Tags for everything that the module creates."
  type        = map(string)
  default     = {}
}
