# unmoor for an existing GKE cluster:
#   tofu apply -var project=shop-prod -var region=us-central1 -var cluster=prod

terraform {
  required_providers {
    google = {
      source = "hashicorp/google"
    }
  }
}

variable "project" {
  description = "Id of the cluster's project."
  type        = string
}

variable "region" {
  description = "Region for the function."
  type        = string
}

variable "cluster" {
  description = "Name of the GKE cluster."
  type        = string
}

variable "zone" {
  description = "The cluster's zone, if it is not a regional cluster."
  type        = string
  default     = null
}

variable "node_service_accounts" {
  description = "Addresses of the service accounts that the nodes run as."
  type        = set(string)
  default     = []
}

variable "dry_run" {
  description = "Set to false once the logged plans look right."
  type        = bool
  default     = true
}

variable "fence_after" {
  description = "Stop the machine of a node that has been silent for so long, such as 45s. Off unless set."
  type        = string
  default     = null
}

variable "webhook_url" {
  description = "Where to post repairs and findings. Plans do not show it, but the state holds it."
  type        = string
  default     = null
  sensitive   = true
}

variable "notification_channels" {
  description = "Names of the Cloud Monitoring channels that the alerts notify."
  type        = list(string)
  default     = []
}

resource "google_project_service" "needed" {
  for_each = toset([
    "artifactregistry", "cloudbuild", "cloudfunctions", "cloudresourcemanager", "cloudscheduler",
    "compute", "container", "eventarc", "iam", "logging", "monitoring", "pubsub", "run", "storage",
  ])

  project            = var.project
  service            = "${each.value}.googleapis.com"
  disable_on_destroy = false
}

module "unmoor" {
  source = "./.."

  project               = var.project
  region                = var.region
  gke_cluster           = "projects/${var.project}/locations/${coalesce(var.zone, var.region)}/clusters/${var.cluster}"
  source_zip            = "${path.module}/../../../dist/unmoor-gcf-source.zip"
  node_service_accounts = var.node_service_accounts
  dry_run               = var.dry_run
  fence_after           = var.fence_after
  webhook_url           = var.webhook_url
  notification_channels = var.notification_channels

  depends_on = [google_project_service.needed]
}

output "function" {
  value = module.unmoor.function
}

output "sweep_job" {
  value = module.unmoor.sweep_job
}

output "service_account" {
  description = "The User to name in the cluster's RBAC."
  value       = module.unmoor.service_account
}
