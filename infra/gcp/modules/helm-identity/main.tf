# The Google service account of unmoor's Helm install, through GKE's Workload Identity.

resource "google_service_account" "this" {
  project      = var.project
  account_id   = var.name
  display_name = "unmoor: reads machines and disks, and detaches from dead machines"
}

resource "google_service_account_iam_member" "pod" {
  service_account_id = google_service_account.this.name
  role               = "roles/iam.workloadIdentityUser"
  member             = "serviceAccount:${var.project}.svc.id.goog[${var.namespace}/${var.service_account}]"
}

module "rights" {
  source = "../rights"

  dry_run = var.dry_run
  fencing = var.fence_after != null
}

resource "google_project_iam_custom_role" "this" {
  project     = var.project
  role_id     = replace(var.name, "-", "_")
  title       = var.name
  permissions = module.rights.permissions
}

resource "google_project_iam_member" "this" {
  project = var.project
  role    = google_project_iam_custom_role.this.name
  member  = google_service_account.this.member
}

resource "google_service_account_iam_member" "nodes" {
  for_each = var.dry_run ? toset([]) : var.node_service_accounts

  service_account_id = "projects/${var.project}/serviceAccounts/${each.value}"
  role               = "roles/iam.serviceAccountUser"
  member             = google_service_account.this.member
}

output "service_account" {
  description = "The value of the ServiceAccount's annotation iam.gke.io/gcp-service-account."
  value       = google_service_account.this.email
}
