variable "project" {
  description = "Id of the project that holds the cluster, its machines and its disks."
  type        = string
}

variable "region" {
  description = "Region of the function, its source bucket and its schedule."
  type        = string
}

variable "source_zip" {
  description = "Path of unmoor-gcf-source.zip, which `make dist` writes."
  type        = string
}

variable "gke_cluster" {
  description = "The cluster, as projects/PROJECT/locations/LOCATION/clusters/NAME. Set this or kubeconfig_secret."
  type        = string
  default     = null

  validation {
    condition     = var.gke_cluster == null || can(regex("^projects/[^/]+/locations/[^/]+/clusters/[^/]+$", var.gke_cluster))
    error_message = "gke_cluster must be projects/PROJECT/locations/LOCATION/clusters/NAME."
  }
}

variable "kubeconfig_secret" {
  description = "For a cluster other than GKE: the name of a Secret Manager secret in the project that holds its kubeconfig."
  type        = string
  default     = null
}

variable "dry_run" {
  description = "Log what would be done and write nothing. The function then gets no right to detach, stop or start."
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

variable "node_service_accounts" {
  description = "Addresses of the service accounts that the nodes run as. Changing such a machine's disks can need the right to act as its account."
  type        = set(string)
  default     = []
}

variable "name" {
  description = "Name of the function and prefix of all else. Give each cluster of a project its own."
  type        = string
  default     = "unmoor"

  validation {
    condition     = can(regex("^[a-z][-a-z0-9]{4,20}[a-z0-9]$", var.name))
    error_message = "name must be 6 to 22 lower-case letters, digits and hyphens, to fit a service account's id."
  }
}

variable "schedule" {
  description = "When to sweep, in cron syntax. The sweep catches what no event announced."
  type        = string
  default     = "* * * * *"
}

variable "sweep_alarm_minutes" {
  description = "Raise an alarm after so long without a finished sweep. Keep it at several times the schedule's interval."
  type        = number
  default     = 15
}

variable "notification_channels" {
  description = "Names of the Cloud Monitoring channels that the alerts notify."
  type        = list(string)
  default     = []
}

variable "memory" {
  description = "Memory of each instance of the function."
  type        = string
  default     = "512Mi"
}

variable "vpc_connector" {
  description = "A Serverless VPC Access connector, for an API server with only a private address."
  type        = string
  default     = null
}

variable "webhook_url" {
  description = "Where to post repairs and findings. Plans do not show it, but the state holds it."
  type        = string
  default     = null
  sensitive   = true
}

variable "environment" {
  description = "Further variables for the function, such as UNMOOR_CLUSTER_TAGS."
  type        = map(string)
  default     = {}
}
