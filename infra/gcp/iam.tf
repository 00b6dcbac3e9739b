# The function's own identity.

resource "google_service_account" "function" {
  project      = var.project
  account_id   = var.name
  display_name = "unmoor: reads machines and disks, and detaches from dead machines"
}

module "rights" {
  source = "./modules/rights"

  dry_run = var.dry_run
  fencing = var.fence_after != null
}

resource "google_project_iam_custom_role" "function" {
  project = var.project
  role_id = replace(var.name, "-", "_")
  title   = var.name

  permissions = concat(
    module.rights.permissions,
    # What it may do inside the cluster is left to Kubernetes RBAC.
    var.gke_cluster == null ? [] : ["container.clusters.connect", "container.clusters.get"],
  )
}

resource "google_project_iam_member" "function" {
  project = var.project
  role    = google_project_iam_custom_role.function.name
  member  = google_service_account.function.member
}

resource "google_service_account_iam_member" "nodes" {
  for_each = var.dry_run ? toset([]) : var.node_service_accounts

  service_account_id = "projects/${var.project}/serviceAccounts/${each.value}"
  role               = "roles/iam.serviceAccountUser"
  member             = google_service_account.function.member
}

resource "google_secret_manager_secret_iam_member" "kubeconfig" {
  count = var.kubeconfig_secret == null ? 0 : 1

  project   = var.project
  secret_id = var.kubeconfig_secret
  role      = "roles/secretmanager.secretAccessor"
  member    = google_service_account.function.member
}

# The way in: the sink may publish, and the trigger may call.

resource "google_pubsub_topic_iam_member" "sink" {
  project = var.project
  topic   = google_pubsub_topic.events.name
  role    = "roles/pubsub.publisher"
  member  = google_logging_project_sink.machines.writer_identity
}

resource "google_service_account" "trigger" {
  project      = var.project
  account_id   = "${var.name}-trigger"
  display_name = "unmoor: delivers events to the function"
}

# A binding, unlike a member, also removes any other caller that was added by hand.
resource "google_cloud_run_service_iam_binding" "invoker" {
  project  = var.project
  location = var.region
  service  = google_cloudfunctions2_function.unmoor.name
  role     = "roles/run.invoker"
  members  = [google_service_account.trigger.member]
}

# The build, which would otherwise run as the project's default account.

resource "google_service_account" "build" {
  project      = var.project
  account_id   = "${var.name}-build"
  display_name = "unmoor: builds the function"
}

resource "google_project_iam_member" "build" {
  for_each = toset(["roles/artifactregistry.writer", "roles/logging.logWriter"])

  project = var.project
  role    = each.value
  member  = google_service_account.build.member
}

resource "google_project_iam_member" "build_source" {
  project = var.project
  role    = "roles/storage.objectViewer"
  member  = google_service_account.build.member

  condition {
    title      = "Function sources only"
    expression = "resource.name.startsWith(\"projects/_/buckets/gcf-v2-\") || resource.name.startsWith(\"projects/_/buckets/run-sources-\")"
  }
}
