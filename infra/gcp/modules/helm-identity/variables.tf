variable "project" {
  description = "Id of the project that holds the GKE cluster, its machines and its disks."
  type        = string
}

variable "name" {
  description = "Id of the Google service account, and name of its role."
  type        = string
  default     = "unmoor-pod"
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

variable "node_service_accounts" {
  description = "Addresses of the service accounts that the nodes run as. Changing such a machine can need the right to act as its account."
  type        = set(string)
  default     = []
}
